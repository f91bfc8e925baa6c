name: selor
