from knnexp.cli.job import job

from knnexp.basics.files import write_json
from knnexp.grid.checking import check_file

with job(snakemake):
    check = check_file(snakemake.input.table)
    check.require(snakemake.input.table)
    write_json(snakemake.output.check, vars(check))
