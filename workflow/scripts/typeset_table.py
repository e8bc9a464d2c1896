from knnexp.pipeline.job import job

from knnexp.files import write_file
from knnexp.lectures.reading_tables import as_latex, as_markdown
from knnexp.tables.storage import read_table

name = snakemake.wildcards.table
with job(
    f"table {name!r} for reading", snakemake.log[0], snakemake.output, snakemake.params.recipe
):
    table = read_table(snakemake.input.table)
    write_file(snakemake.output.markdown, as_markdown(name, table))
    write_file(snakemake.output.latex, as_latex(name, table))
