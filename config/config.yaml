# Your own settings. Any key of ../config.yaml may stand here.
preset: quick  # or small, or paper
