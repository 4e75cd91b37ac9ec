"""The numbers of the built-in types that arguments and results are converted for."""

# Of each type, and of an array of it.
OIDS = {
    "bool": (16, 1000),
    "bytea": (17, 1001),
    "name": (19, 1003),
    "int8": (20, 1016),
    "int2": (21, 1005),
    "int4": (23, 1007),
    "text": (25, 1009),
    "oid": (26, 1028),
    "json": (114, 199),
    "float4": (700, 1021),
    "float8": (701, 1022),
    "inet": (869, 1041),
    "bpchar": (1042, 1014),
    "varchar": (1043, 1015),
    "date": (1082, 1182),
    "time": (1083, 1183),
    "timestamp": (1114, 1115),
    "timestamptz": (1184, 1185),
    "interval": (1186, 1187),
    "timetz": (1266, 1270),
    "bit": (1560, 1561),
    "numeric": (1700, 1231),
    "uuid": (2950, 2951),
    "tsvector": (3614, 3643),
    "jsonb": (3802, 3807),
}
VOID = 2278
# Leaves the type of a parameter to the server.
INFERRED = 0
