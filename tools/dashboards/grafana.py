"""Turn a board into Grafana's dashboard model."""

from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.models import common as style
from grafana_foundation_sdk.models import dashboard as model

from tools.dashboards.board import Board, Panel

_SOURCE = style.DataSourceRef(type_val="prometheus", uid="${datasource}")
_TAG = "oddwire"


def build(board: Board) -> model.Dashboard:
    others = dashboard.DashboardLink("oddwire").type(model.DashboardLinkType.DASHBOARDS)
    builder = (
        dashboard.Dashboard(f"oddwire: {board.name}")
        .uid(f"oddwire-{board.name}")
        .description(board.description)
        .tags([_TAG])
        .readonly()
        .time("now-30m", "now")
        .refresh("10s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(others.tags([_TAG]).include_vars(True).keep_time(True))
        .with_variable(dashboard.DatasourceVariable("datasource").type("prometheus"))
        # One job at a time: the recall of two consumer groups cannot be combined.
        .with_variable(_variable("job", "oddwire_ready"))
        .with_variable(_instances())
    )
    number = 0
    for title, panels in board.rows.items():
        builder.with_row(dashboard.Row(title).id(number := number + 1))
        for panel in panels:
            builder.with_panel(_panel(panel).id(number := number + 1))
    return builder.build()


def _variable(label: str, series: str) -> dashboard.QueryVariable:
    return (
        dashboard.QueryVariable(label)
        .datasource(_SOURCE)
        .query(f"label_values({series}, {label})")
        .refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
    )


def _instances() -> dashboard.QueryVariable:
    everything = model.VariableOption(selected=True, text="All", value="$__all")
    variable = _variable("instance", 'up{job=~"$job"}')
    return variable.multi(True).include_all(True).all_value(".+").current(everything)


def _panel(panel: Panel) -> stat.Panel | timeseries.Panel:
    builder = _numbers() if panel.now else _graph(panel)
    steps = [model.Threshold(None, "text")]
    if panel.warn_above is not None:
        steps.append(model.Threshold(panel.warn_above, "orange"))
    builder.thresholds(
        dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(steps)
    )
    builder.title(panel.title).description(panel.description).unit(panel.unit)
    builder.datasource(_SOURCE).span(panel.width)
    for letter, (legend, query) in zip(ascii_uppercase, panel.queries.items(), strict=False):
        target = prometheus.Dataquery().ref_id(letter).expr(query).legend_format(legend)
        builder.with_target(target.instant() if panel.now else target.range())
    return builder


def _numbers() -> stat.Panel:
    return (
        stat.Panel()
        .height(5)
        .graph_mode(style.BigValueGraphMode.NONE)
        .text_mode(style.BigValueTextMode.VALUE_AND_NAME)
        .reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    )


def _graph(panel: Panel) -> timeseries.Panel:
    legend = common.VizLegendOptions().show_legend(True).display_mode(style.LegendDisplayMode.LIST)
    graph = (
        timeseries.Panel()
        .height(8)
        .min(0)
        .legend(legend.placement(style.LegendPlacement.BOTTOM))
        .tooltip(common.VizTooltipOptions().mode(style.TooltipDisplayMode.MULTI))
    )
    if panel.warn_above is not None:
        dashed = style.GraphThresholdsStyleMode.DASHED
        graph.thresholds_style(common.GraphThresholdsStyleConfig().mode(dashed))
    return graph
