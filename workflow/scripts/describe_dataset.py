from knnexp.cli.job import job

from knnexp.basics.files import write_json
from knnexp.datasets.description import describe
from knnexp.datasets.records import open_data
from knnexp.study.csv_files import write_table
from knnexp.study.validation import study_in

with job(snakemake) as recipe:
    dataset = study_in(recipe).first_with_neighbors.simulation
    facts, tables = describe(dataset, open_data(snakemake.input.data), snakemake.threads)
    write_json(snakemake.output.facts, facts)
    for name, table in tables.items():
        write_table(snakemake.output[name], table)
