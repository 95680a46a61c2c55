from tests.report.states import state, store  # noqa: F401
