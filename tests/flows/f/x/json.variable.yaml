value: '{"units": 3}'
