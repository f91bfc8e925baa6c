# The bundled data, small models and no network: config.yaml as it stands.
preset: quick
