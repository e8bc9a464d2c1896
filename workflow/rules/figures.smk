# Each figure is drawn from checked tables, and gets a caption as text and as LaTeX.


step = Step(supervisor, "draw_figure", "figure")


rule draw_figure:
    input:
        tables=lambda wildcards: [*map(results.table, plan.figures[wildcards.figure].tables)],
        checks=lambda wildcards: [*map(results.check, plan.studies_shown(wildcards.figure))],
        due=step.due,
    output:
        **{kind: results.figure("{figure}", kind) for kind in plan.config.formats},
        wording=results.wording("figure", "{figure}"),
        preview=report(
            results.preview("{figure}"),
            caption="../report/caption.rst",
            category=lambda wildcards: plan.figures[wildcards.figure].category,
            labels=lambda wildcards: {"figure": short_label(wildcards.figure)},
        ),
        screens=results.screens("{figure}"),
        caption=results.caption("{figure}"),
        latex=results.caption("{figure}", "tex"),
        seal=step.seal,
    log:
        step.log,
        benchmark=step.benchmark,
    wildcard_constraints:
        figure=any_of(plan.figures),
    localrule: True
    conda:
        "../envs/knnexp.yaml"
    params:
        recipe=step.recipe,
    script:
        "../scripts/draw_figure.py"
