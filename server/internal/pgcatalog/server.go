package pgcatalog

import "github.com/millrace-sql/millrace/server/internal/setting"

// The OIDs that PostgreSQL fixes for these objects.
const (
	databaseOID      = 5
	tablespaceOID    = 1663
	heapOID          = 2
	btreeOID         = 403
	internalLanguage = 12
	sqlLanguage      = 14
	defaultCollation = 100
	cCollation       = 950
	utf8Encoding     = 6
)

func listNamespaces(_ *objects, add func(row)) {
	for _, n := range namespaces {
		add(row{"oid": number(n.oid), "nspname": text(n.name), "nspowner": number(ownerOID)})
	}
}

// The one database answers to any name.
func listDatabases(o *objects, add func(row)) {
	add(row{
		"oid": number(databaseOID), "datname": text(o.Database), "datdba": number(ownerOID), "dattablespace": number(tablespaceOID),
		"encoding": number(utf8Encoding), "datlocprovider": text("c"), "datcollate": text("C"), "datctype": text("C.UTF-8"),
		"datallowconn": yes, "datconnlimit": number(-1),
	})
}

func listTablespaces(_ *objects, add func(row)) {
	add(row{"oid": number(tablespaceOID), "spcname": text("pg_default"), "spcowner": number(ownerOID)})
}

// Clients take these two names to mean an ordinary table and an ordinary index.
func listAccessMethods(_ *objects, add func(row)) {
	add(row{"oid": number(heapOID), "amname": text("heap"), "amtype": text("t")})
	add(row{"oid": number(btreeOID), "amname": text("btree"), "amtype": text("i")})
}

var collations = []named{{defaultCollation, "default"}, {cCollation, "C"}, {951, "POSIX"}}

func listCollations(_ *objects, add func(row)) {
	for _, c := range collations {
		isDefault := c.oid == defaultCollation
		locale := choose(isDefault, null, text(c.name))
		add(row{
			"oid": number(c.oid), "collname": text(c.name), "collnamespace": number(oidOf(namespaces, catalogSchema)),
			"collowner": number(ownerOID), "collprovider": text(choose(isDefault, "d", "c")), "collisdeterministic": yes,
			"collencoding": number(-1), "collcollate": locale, "collctype": locale,
		})
	}
}

func listLanguages(_ *objects, add func(row)) {
	add(row{"oid": number(internalLanguage), "lanname": text("internal"), "lanowner": number(ownerOID)})
	add(row{"oid": number(sqlLanguage), "lanname": text("sql"), "lanowner": number(ownerOID), "lanpltrusted": yes})
}

func listSettings(o *objects, add func(row)) {
	for _, entry := range o.Settings.All() {
		entry, unit := entry.InUnits()
		add(row{
			"name": text(entry.Name), "setting": text(entry.Value), "short_desc": text(entry.Description),
			"unit": choose(unit == "", null, text(unit)), "vartype": text(choose(unit == "", "string", "integer")),
			"boot_val": text(entry.Default), "reset_val": text(entry.Initial),
			"context": text(choose(setting.Changeable(entry.Name), "user", "internal")), "pending_restart": no,
		})
	}
}
