from knnexp.cli.job import job

from knnexp.basics.files import write_json
from knnexp.datasets.description import describe
from knnexp.datasets.records import open_data
from knnexp.grid.csv_files import write_table
from knnexp.grid.study import study_in

with job(snakemake) as recipe:
    facts, tables = describe(study_in(recipe), open_data(snakemake.input.data), snakemake.threads)
    write_json(snakemake.output.facts, facts)
    for name, table in tables.items():
        write_table(snakemake.output[name], table)
