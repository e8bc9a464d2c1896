from knnexp.pipeline.job import job

from knnexp.analysis.description import rebuild_images
from knnexp.data.records import open_data
from knnexp.tables.storage import write_table

title = f"images of study {snakemake.wildcards.dataset!r}"
with job(title, snakemake.log[0], snakemake.output, snakemake.params.recipe):
    write_table(snakemake.output.table, rebuild_images(open_data(snakemake.input.data)))
