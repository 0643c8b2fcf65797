"""Internal: benchmark studies. A study is planned, run in worker processes, and recorded."""
