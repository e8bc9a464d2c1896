from knnexp.pipeline.job import job

from knnexp.simulations.runner import simulate
from knnexp.simulations.storage import write_columns
from knnexp.studies.parsing import parse_study
from knnexp.studies.user_code import require_foreseen, running

recipe = snakemake.params.recipe
title = f"study {snakemake.wildcards.study!r}, job {snakemake.wildcards.job}"
with job(title, snakemake.log[0], snakemake.output, recipe):
    study = parse_study(recipe["study"])
    with running(study.own_code()) as used:
        columns = simulate(study, snakemake.threads)
    require_foreseen(used, recipe["files"])
    write_columns(snakemake.output.statistics, columns)
