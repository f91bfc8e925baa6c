"""The rules' scripts. Given a job's log, each also runs alone (docs/contributing.md)."""
