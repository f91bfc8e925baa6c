"""Fork local jobs from one process that has imported the heavy packages already."""
