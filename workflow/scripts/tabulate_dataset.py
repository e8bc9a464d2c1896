from knnexp.cli.job import job

import pandas as pd

from knnexp.basics.files import read_json, write_file
from knnexp.datasets.findings import findings
from knnexp.datasets.profile import tabulate_scores
from knnexp.study.csv_files import write_table
from knnexp.study.jobs import read_results
from knnexp.study.validation import study_in

with job(snakemake) as recipe:
    study, facts = study_in(recipe), read_json(snakemake.input.facts)
    scores = tabulate_scores(study, read_results(snakemake.input.statistics), facts)
    write_table(snakemake.output.cells, scores.cells)
    write_table(snakemake.output.table, scores.table)
    write_table(snakemake.output.profile, pd.DataFrame([scores.profile]))
    write_file(snakemake.output.findings, findings(study, facts, scores))
