package pgcatalog

import (
	"slices"
	"strconv"

	"github.com/millrace-sql/millrace/sql/catalog"
	"github.com/millrace-sql/millrace/sql/types"
)

// This file lists the tables of information_schema.

// PostgreSQL leaves materialized views out. Here they are what a dashboard is most likely to read.
var tableTypes = map[string]string{plainTable: "BASE TABLE", view: "VIEW", foreignTable: "FOREIGN", materializedView: "MATERIALIZED VIEW"}

func yesOrNo(b bool) types.Value { return text(choose(b, "YES", "NO")) }

// readable returns the relations that a query can name.
func (o *objects) readable() []*relation {
	return slices.DeleteFunc(slices.Clone(o.relations), func(r *relation) bool { return r.kind == index || r.into != "" })
}

func (o *objects) tableNames(r *relation) row {
	return row{"table_catalog": text(o.Database), "table_schema": text(r.schema), "table_name": text(r.name)}
}

func listSchemata(o *objects, add func(row)) {
	for _, n := range namespaces {
		add(row{"catalog_name": text(o.Database), "schema_name": text(n.name), "schema_owner": text(owner)})
	}
}

func listStandardTables(o *objects, add func(row)) {
	for _, r := range o.readable() {
		add(o.tableNames(r).with(row{
			"table_type": text(tableTypes[r.kind]), "is_insertable_into": yesOrNo(r.table.Kind == catalog.Stored), "is_typed": yesOrNo(false),
		}))
	}
}

func listStandardViews(o *objects, add func(row)) {
	never := yesOrNo(false)
	for _, r := range o.ofKind(view) {
		add(o.tableNames(r).with(row{
			"view_definition": o.queryText(r), "check_option": text("NONE"), "is_updatable": never, "is_insertable_into": never,
			"is_trigger_updatable": never, "is_trigger_deletable": never, "is_trigger_insertable_into": never,
		}))
	}
}

func listStandardColumns(o *objects, add func(row)) {
	for _, r := range o.readable() {
		for i, column := range r.table.Columns {
			t, computed := column.Type, column.Computed != nil
			add(o.tableNames(r).with(sizesOf(t)).with(row{
				"column_name": text(column.Name), "ordinal_position": number(i + 1), "dtd_identifier": text(strconv.Itoa(i + 1)),
				"is_nullable": yesOrNo(!column.NotNull), "data_type": text(choose(t.Kind == types.Array, "ARRAY", typeName(t.OID()))),
				"udt_catalog": text(o.Database), "udt_schema": text(catalogSchema), "udt_name": text(t.CatalogName()),
				choose(computed, "generation_expression", "column_default"): optional(r.expression(column)),

				"is_generated": text(choose(computed, "ALWAYS", "NEVER")), "is_updatable": yesOrNo(r.table.Kind == catalog.Stored && !r.table.AppendOnly),
				"is_self_referencing": yesOrNo(false), "is_identity": yesOrNo(false), "identity_cycle": yesOrNo(false),
			}))
		}
	}
}

// sizesOf returns the columns of information_schema.columns that give a type's length or precision.
func sizesOf(t types.Type) row {
	const longestText, bytesPerCharacter, microseconds = 1 << 30, 4, 6
	limit := func(n int) types.Value { return choose(t.Limited, number(n), null) }
	switch t.Kind {
	case types.Int2, types.Int4, types.Int8:
		return row{"numeric_precision": number(t.Kind.Bits()), "numeric_precision_radix": number(2), "numeric_scale": number(0)}
	case types.Float4, types.Float8:
		return row{"numeric_precision": number(choose(t.Kind == types.Float4, 24, 53)), "numeric_precision_radix": number(2)}
	case types.Numeric:
		return row{"numeric_precision": limit(t.Precision), "numeric_precision_radix": number(10), "numeric_scale": limit(t.Scale)}
	case types.Text, types.Varchar:
		return row{"character_maximum_length": limit(t.Precision), "character_octet_length": number(choose(t.Limited, bytesPerCharacter*t.Precision, longestText))}
	case types.Date:
		return row{"datetime_precision": number(0)}
	case types.Timestamp, types.Timestamptz, types.Time, types.Interval:
		return row{"datetime_precision": number(choose(t.Limited, t.Precision, microseconds))}
	default:
		return nil
	}
}

func (o *objects) constraintNames(key *relation) row {
	return o.tableNames(key.indexed).with(row{
		"constraint_catalog": text(o.Database), "constraint_schema": text(key.schema), "constraint_name": text(key.name),
	})
}

func listTableConstraints(o *objects, add func(row)) {
	for _, key := range o.primaryKeys() {
		add(o.constraintNames(key).with(row{
			"constraint_type": text("PRIMARY KEY"), "is_deferrable": yesOrNo(false), "initially_deferred": yesOrNo(false), "enforced": yesOrNo(true),
		}))
	}
}

func listKeyColumns(o *objects, add func(row)) {
	for _, key := range o.primaryKeys() {
		for i, column := range key.table.Columns {
			add(o.constraintNames(key).with(row{"column_name": text(column.Name), "ordinal_position": number(i + 1)}))
		}
	}
}
