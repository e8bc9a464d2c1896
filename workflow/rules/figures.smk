# Each figure is drawn from checked tables, and gets a caption as text and as LaTeX.

from knnexp.figures.recipe import figure_recipe, heading, short_label, studies_shown

if plan.config.style_file and workflow.is_main_process:
    from knnexp.figures.style import read_style  # Only such a run waits for matplotlib here.

    try:
        read_style(plan.config.style_file)
    except KnnexpError as error:
        sys.exit(f"Error: {error}")


wildcard_constraints:
    figure=any_of(plan.figures),


rule draw_figure:
    input:
        tables=lambda wildcards: expand(
            "<results>/tables/{stem}.csv", stem=plan.figures[wildcards.figure]
        ),
        checks=lambda wildcards: expand(
            "<results>/checks/{study}.json", study=studies_shown(plan, wildcards.figure)
        ),
    output:
        **{kind: f"<results>/figures/{{figure}}.{kind}" for kind in plan.config.formats},
        preview=report(
            "<results>/previews/{figure}.svg",
            caption="../report/caption.rst",
            category=lambda wildcards: heading(plan, wildcards.figure)[0],
            labels=lambda wildcards: {"figure": short_label(plan, wildcards.figure)},
        ),
        caption="<results>/captions/{figure}.txt",
        latex="<results>/captions/{figure}.tex",
        seal="<results>/.seals/draw_figure/{figure}",
    log:
        "<results>/logs/draw_figure/{figure}.log",
    benchmark:
        "<results>/benchmarks/draw_figure/{figure}.tsv"
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    resources:
        mem_mb=500,
        runtime=10,
    params:
        stems=lambda wildcards: list(plan.figures[wildcards.figure]),
        recipe=lambda wildcards: figure_recipe(plan, wildcards.figure),
    script:
        "../scripts/draw_figure.py"
