"""Rule lists and scorecards: models that consist of nothing but their rules."""
