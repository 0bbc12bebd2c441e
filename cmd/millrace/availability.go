package main

import (
	"github.com/spf13/pflag"

	"github.com/millrace-sql/millrace/server"
)

func addAvailabilityFlags(flags *pflag.FlagSet, config *server.Config) {
	flags.StringSliceVar(&config.Etcd, "etcd", nil,
		"the `URLs` of the etcd that elects a leader and keeps the metadata, with commas between; needs --store")
	flags.StringVar(&config.Store, "store", "", "the `URL` of a place for tables and state, as s3://BUCKET/PREFIX (default: the data folder)")
}
