from knnexp.cli.job import job

import pandas as pd

from knnexp.basics.files import read_json, write_file
from knnexp.datasets.findings import findings
from knnexp.datasets.scores import tabulate_scores
from knnexp.grid.csv_files import write_table
from knnexp.grid.job_files import read_results
from knnexp.grid.study import study_in

with job(snakemake) as recipe:
    facts, scores = read_json(snakemake.input.facts), read_results(snakemake.input.statistics)
    study = study_in(recipe)
    cells, table, profiles = tabulate_scores(study, scores, facts["numbers"])
    write_table(snakemake.output.cells, cells)
    write_table(snakemake.output.table, table)
    write_table(snakemake.output.profile, pd.DataFrame([profiles[0][1]]))
    write_file(snakemake.output.findings, findings(study, facts, profiles))
