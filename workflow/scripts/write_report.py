from knnexp.cli.job import job

from knnexp.basics.files import write_file
from knnexp.report.article import article

with job(snakemake) as recipe:
    write_file(snakemake.output.page, article(recipe, snakemake.input.files))
