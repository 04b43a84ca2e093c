"""The pytest plugin: the options of a run, and the ledger at its end.

It loads in every pytest run of everyone who installs rankagg, so it imports nothing heavy and is silent unless
claims ran.
"""

import json
from typing import Any

import pytest

from rankagg.checking.ledger import PROPERTY, STREAM_PREFIX, UNKNOWN_CLAIM, Ledger, Row, selects


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("rankagg").addoption
    add("--rankagg-seed", type=int, default=0, metavar="N", help="seed of the claims' cases and trials (default 0)")
    add("--rankagg-thorough", action="store_true", help="try many more and larger cases")
    add("--rankagg-claim", action="append", default=[], metavar="ID", help="run only this claim or family of claims")
    add("--rankagg-json", metavar="PATH", help="write the ledger as JSON")
    add("--rankagg-stream", action="store_true", help="print each row as it ends, in place of the table")


def pytest_sessionstart(session: pytest.Session) -> None:
    if not hasattr(session.config, "workerinput"):
        session.config.pluginmanager.register(_Recorder(session))


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not (selectors := config.option.rankagg_claim):
        return
    claims = {item: item.callspec.params.get("rankagg_claim") for item in items if hasattr(item, "callspec")}
    ids = {item: claim.id for item, claim in claims.items() if claim}
    for selector in selectors:
        if not any(selects(selector, claim_id) for claim_id in ids.values()):
            import difflib

            near = difflib.get_close_matches(selector, list(ids.values()))
            raise pytest.UsageError(f"{UNKNOWN_CLAIM} {selector!r}" + f"; did you mean {', '.join(near)}?" * bool(near))
    chosen = {item for item in ids if any(selects(selector, ids[item]) for selector in selectors)}
    config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
    items[:] = [item for item in items if item in chosen]


class _Recorder:
    """Gathers rows in the main process, whichever worker ran them."""

    def __init__(self, session: pytest.Session) -> None:
        self.session, self.option = session, session.config.option
        self.rows: list[Row] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and (text := dict(report.user_properties).get(PROPERTY)):
            self.rows.append(Row(**json.loads(str(text))))
            if self.option.rankagg_stream:
                print(f"\n{STREAM_PREFIX}{self.session.testscollected} {text}", flush=True)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if not self.rows or self.option.rankagg_stream:
            return
        from rankagg.files import write_whole
        from rankagg.report.ledger import ledger_text
        from rankagg.report.terminal import to_json

        ledger = Ledger(self.rows, self.option.rankagg_seed, self.option.rankagg_thorough)
        terminalreporter.section("rankagg ledger")
        terminalreporter.write(ledger_text(ledger, colour=terminalreporter.hasmarkup))
        if self.option.rankagg_json:
            write_whole(self.option.rankagg_json, to_json(ledger.to_dict()))
