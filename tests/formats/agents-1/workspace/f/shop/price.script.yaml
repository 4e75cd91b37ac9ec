summary: Price
schema:
  type: object
  properties:
    units: { type: number, description: How many kettles }
