from knnexp.pipeline.job import job

from knnexp.files import write_json
from knnexp.tables.checking import check_file

title = f"check of study {snakemake.wildcards.study!r}"
with job(title, snakemake.log[0], snakemake.output, snakemake.params.recipe):
    check = check_file(snakemake.input.table)
    check.require(snakemake.input.table)
    write_json(snakemake.output.check, vars(check))
