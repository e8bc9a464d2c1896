# Each figure is drawn from checked tables, and gets a caption as text and as LaTeX.


rule draw_figure:
    input:
        tables=lambda wildcards: [*map(results.table, plan.figures[wildcards.figure].tables)],
        checks=lambda wildcards: [*map(results.check, plan.studies_shown(wildcards.figure))],
        due=supervisor.due("draw_figure"),
    output:
        **{kind: results.figure("{figure}", kind) for kind in plan.config.formats},
        preview=report(
            results.preview("{figure}"),
            caption="../report/caption.rst",
            category=lambda wildcards: plan.figures[wildcards.figure].category,
            labels=lambda wildcards: {"figure": short_label(wildcards.figure)},
        ),
        caption=results.caption("{figure}"),
        latex=results.caption("{figure}", "tex"),
        seal=results.seal("draw_figure", "{figure}"),
    log:
        results.log("draw_figure", "{figure}"),
    benchmark:
        results.benchmark("draw_figure", "{figure}")
    wildcard_constraints:
        figure=any_of(plan.figures),
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    params:
        recipe=supervisor.recipe("draw_figure"),
    script:
        "../scripts/draw_figure.py"
