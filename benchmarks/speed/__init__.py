"""Speed against the peers. Each module here has ``run(data)``, which yields `Result` rows."""
