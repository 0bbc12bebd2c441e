package pgcatalog

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/millrace-sql/millrace/sql/types"
)

// pageBytes is the unit of relpages.
const pageBytes = 8192

func listClasses(o *objects, add func(row)) {
	for _, r := range o.relations {
		class := row{
			"oid": number(r.oid), "relname": text(r.name), "relnamespace": number(oidOf(namespaces, r.schema)),
			"relowner": number(ownerOID), "relkind": text(r.kind), "relnatts": number(len(r.table.Columns)),
			"relhasindex": truth(r.index != nil), "relpersistence": text("p"), "relispopulated": truth(r.into == ""),
			"relreplident": text(choose(r.kind == plainTable || r.kind == materializedView, "d", "n")), "reltuples": {Float: -1},
		}
		switch {
		case r.kind == index:
			class.with(row{"relam": number(btreeOID), "reltuples": {Float: o.estimate(r.indexed)}})
		case r.holdsRows():
			class.with(row{
				"relam": number(heapOID), "reltuples": {Float: o.estimate(r)}, "reloptions": r.options(),
				"relpages": number(min((o.bytes(r)+pageBytes-1)/pageBytes, math.MaxInt32)),
			})
		}
		add(class)
	}
}

// estimate counts a table's rows, as closely as a real can.
func (o *objects) estimate(r *relation) float64 { return float64(float32(o.View.Rows(r.table.ID))) }

// options lists a table's options, of which gather has hidden the secret ones. The connector shows as the server.
func (r *relation) options() types.Value {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(r.table.Options)) {
		if key != "connector" {
			pairs = append(pairs, key+"="+r.table.Options[key])
		}
	}
	return texts(pairs)
}

func listAttributes(o *objects, add func(row)) {
	for _, r := range o.relations {
		for i, column := range r.table.Columns {
			t, storage := column.Type, storageOf(column.Type)
			add(row{
				"attrelid": number(r.oid), "attname": text(column.Name), "attnum": number(i + 1),
				"atttypid": number(t.OID()), "atttypmod": number(modifierOf(t)), "attndims": number(choose(t.Kind == types.Array, 1, 0)),
				"attlen": number(storage.length), "attbyval": truth(storage.byValue), "attalign": text(storage.align), "attstorage": text(storage.strategy),
				"attnotnull": truth(column.NotNull), "atthasdef": truth(column.Default != nil || column.Computed != nil),
				"attgenerated": text(choose(column.Computed != nil, "s", "")), "attcollation": number(collationOf(t)),
				"attstattarget": number(-1), "attcacheoff": number(-1), "attislocal": yes,
				"attfdwoptions": choose(column.Metadata != "", texts([]string{"metadata=" + column.Metadata}), null),
			})
		}
	}
}

func listDefaults(o *objects, add func(row)) {
	hashes := hasher{}
	for _, r := range o.relations {
		for i, column := range r.table.Columns {
			if source := r.expression(column); source != "" {
				add(row{"oid": number(hashes.oid(fmt.Sprint(r.oid, i))), "adrelid": number(r.oid), "adnum": number(i + 1), "adbin": text(source)})
			}
		}
	}
}

// classOID is that of pg_class.
const classOID = 1259

func listDescriptions(o *objects, add func(row)) {
	for _, r := range o.relations {
		for attnum := range len(r.table.Columns) + 1 {
			if description := r.description(attnum); description != "" {
				add(row{"objoid": number(r.oid), "classoid": number(classOID), "objsubid": number(attnum), "description": text(description)})
			}
		}
	}
}

// ofKind returns the relations of one relkind.
func (o *objects) ofKind(kind string) []*relation {
	return slices.DeleteFunc(slices.Clone(o.relations), func(r *relation) bool { return r.kind != kind })
}

func (o *objects) primaryKeys() []*relation {
	return slices.DeleteFunc(o.ofKind(index), func(r *relation) bool { return !r.isPrimary() })
}

func listIndexes(o *objects, add func(row)) {
	for _, r := range o.ofKind(index) {
		var collations []uint32
		for _, column := range r.table.Columns {
			collations = append(collations, collationOf(column.Type))
		}
		width := len(collations)
		zeros := numbers(make([]int, width))
		add(row{
			"indexrelid": number(r.oid), "indrelid": number(r.indexed.oid), "indnatts": number(width), "indnkeyatts": number(width),
			"indisunique": yes, "indisprimary": truth(r.isPrimary()), "indnullsnotdistinct": truth(!r.isPrimary()),
			"indimmediate": yes, "indisvalid": yes, "indisready": yes, "indislive": yes,
			"indkey": numbers(r.keyNumbers()), "indcollation": numbers(collations), "indclass": zeros, "indoption": zeros,
		})
	}
}

func listConstraints(o *objects, add func(row)) {
	for _, r := range o.primaryKeys() {
		add(row{
			"oid": number(r.constraintOID()), "conname": text(r.name), "connamespace": number(oidOf(namespaces, r.schema)),
			"contype": text("p"), "conrelid": number(r.indexed.oid), "conindid": number(r.oid), "conkey": numbers(r.keyNumbers()),
			"convalidated": yes, "conislocal": yes, "connoinherit": yes,
			"confupdtype": text(" "), "confdeltype": text(" "), "confmatchtype": text(" "),
		})
	}
}

func listTables(o *objects, add func(row)) {
	for _, r := range o.ofKind(plainTable) {
		add(row{
			"schemaname": text(r.schema), "tablename": text(r.name), "tableowner": text(owner),
			"hasindexes": truth(r.index != nil), "hasrules": no, "hastriggers": no, "rowsecurity": no,
		})
	}
}

func listViews(o *objects, add func(row)) {
	for _, r := range o.ofKind(view) {
		add(row{"schemaname": text(r.schema), "viewname": text(r.name), "viewowner": text(owner), "definition": o.queryText(r)})
	}
}

func listMaterializedViews(o *objects, add func(row)) {
	for _, r := range o.ofKind(materializedView) {
		add(row{
			"schemaname": text(r.schema), "matviewname": text(r.name), "matviewowner": text(owner),
			"hasindexes": truth(r.index != nil), "ispopulated": truth(r.into == ""), "definition": o.queryText(r),
		})
	}
}

func listIndexDefinitions(o *objects, add func(row)) {
	for _, r := range o.ofKind(index) {
		add(row{
			"schemaname": text(r.schema), "tablename": text(r.indexed.name), "indexname": text(r.name),
			"indexdef": text(r.indexDefinition(r.indexed.qualifiedName())),
		})
	}
}

func listForeignTables(o *objects, add func(row)) {
	for _, r := range o.ofKind(foreignTable) {
		add(row{"ftrelid": number(r.oid), "ftserver": number(oidOf(o.servers, connectorOf(r.table))), "ftoptions": r.options()})
	}
}

// A connector is both a server and its wrapper.
func listServers(o *objects, add func(row)) {
	for _, s := range o.servers {
		add(row{"oid": number(s.oid), "srvname": text(s.name), "srvowner": number(ownerOID), "srvfdw": number(s.oid)})
	}
}

func listWrappers(o *objects, add func(row)) {
	for _, s := range o.servers {
		add(row{"oid": number(s.oid), "fdwname": text(s.name), "fdwowner": number(ownerOID)})
	}
}
