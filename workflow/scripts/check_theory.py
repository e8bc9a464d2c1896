from knnexp.cli.job import job

from knnexp.basics.files import write_json
from knnexp.study.checks import check_file

with job(snakemake):
    check = check_file(snakemake.input.table)
    check.require(snakemake.input.table)
    write_json(snakemake.output.check, vars(check))
