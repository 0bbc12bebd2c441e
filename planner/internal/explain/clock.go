package explain

func describeStamp(operator) description { return description{} }

func describeClockFilter(operator) description { return description{} }
