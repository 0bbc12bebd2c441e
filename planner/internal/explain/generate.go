package explain

func describeGenerate(operator) description { return description{} }
