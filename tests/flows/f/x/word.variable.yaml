value: kettle
