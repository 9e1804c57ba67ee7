package engine

import (
	"encoding/json"
	"regexp"
)

// postgresShown holds the tables that are described. A partition is one only where its whole
// table is not. What an extension brings, such as spatial_ref_sys, is not the user's data.
const postgresShown = `
readable AS MATERIALIZED (
  SELECT c.oid, c.relname, n.nspname, c.relkind, c.relispartition
  FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE n.nspname IN (%[1]s) AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
    AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
    AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e' AND classid = 'pg_class'::regclass)),
shown AS MATERIALIZED (
  SELECT * FROM readable WHERE NOT relispartition OR pg_partition_root(oid)::oid NOT IN (SELECT oid FROM readable))`

var postgresCatalog = catalog{
	searchPath:  "SELECT unnest(current_schemas(false))",
	listSchemas: "SELECT nspname FROM pg_namespace",
	listOwnSchemas: `
SELECT nspname FROM pg_namespace n
WHERE NOT starts_with(nspname, 'pg_') AND nspname <> 'information_schema' AND has_schema_privilege(oid, 'USAGE')
  AND NOT EXISTS (SELECT FROM pg_class WHERE relnamespace = n.oid AND relname = '%[1]s')
  AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e' AND classid = 'pg_namespace'::regclass)`,
	listTables: "WITH " + postgresShown + `
SELECT c.relname, c.relkind IN ('v', 'm'), c.nspname, c.relkind = 'm', d.description
FROM shown c LEFT JOIN pg_description d ON d.objoid = c.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = 0
ORDER BY c.oid`,
	// Steps leads from each domain, enum and array of those down to a type that is neither a domain nor an array.
	listColumns: "WITH RECURSIVE " + postgresShown + `,
steps(declared, reached, modifier, brackets, domain) AS (
  SELECT oid, oid, -1, '', false FROM pg_type WHERE typtype IN ('d', 'e')
  UNION ALL SELECT typarray, oid, -1, '[]', false FROM pg_type WHERE typtype IN ('d', 'e')
  UNION ALL
  SELECT s.declared, CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.typelem END, greatest(s.modifier, t.typtypmod),
    CASE t.typtype WHEN 'd' THEN s.brackets ELSE '[]' END, s.domain OR t.typtype = 'd'
  FROM steps s JOIN pg_type t ON t.oid = s.reached WHERE t.typtype = 'd' OR t.typcategory = 'A'),
types AS MATERIALIZED (
  SELECT s.declared, CASE WHEN s.domain THEN format_type(s.reached, s.modifier) || s.brackets END AS base,
    (SELECT json_agg(enumlabel ORDER BY enumsortorder)::text FROM pg_enum WHERE enumtypid = s.reached) AS labels
  FROM steps s JOIN pg_type t ON t.oid = s.reached WHERE t.typtype <> 'd' AND t.typcategory <> 'A')
SELECT c.relname, a.attname, format_type(a.atttypid, a.atttypmod), a.attnotnull, c.nspname, d.description, t.base, t.labels
FROM shown c JOIN pg_attribute a ON a.attrelid = c.oid
LEFT JOIN pg_description d ON d.objoid = c.oid AND d.classoid = 'pg_class'::regclass AND d.objsubid = a.attnum
LEFT JOIN types t ON t.declared = a.atttypid
WHERE a.attnum > 0 AND NOT a.attisdropped AND has_column_privilege(c.oid, a.attnum, 'SELECT')
ORDER BY a.attnum`,
	listKeys: `
SELECT c.relname, k.conname, a.attname, p.relname, pa.attname, part.position, n.nspname, pn.nspname
FROM pg_constraint k JOIN pg_namespace n ON n.oid = k.connamespace JOIN pg_class c ON c.oid = k.conrelid
CROSS JOIN unnest(k.conkey, k.confkey) WITH ORDINALITY AS part(child, parent, position)
JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = part.child
LEFT JOIN pg_class p ON p.oid = k.confrelid
LEFT JOIN pg_namespace pn ON pn.oid = p.relnamespace
LEFT JOIN pg_attribute pa ON pa.attrelid = k.confrelid AND pa.attnum = part.parent
WHERE n.nspname IN (%[1]s) AND k.contype IN ('p', 'f')
ORDER BY k.oid, part.position`,
	listPartitions: `
SELECT r.relname, rn.nspname, c.relname, n.nspname
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_class r ON r.oid = pg_partition_root(c.oid) JOIN pg_namespace rn ON rn.oid = r.relnamespace
WHERE c.relispartition AND c.relkind IN ('r', 'p', 'f') AND rn.nspname IN (%[1]s)
ORDER BY c.oid`,
	labels: func(text string) (labels []string) {
		_ = json.Unmarshal([]byte(text), &labels) // json_agg wrote it.
		return labels
	},

	firstCells: "SELECT %[1]s FROM %[2]s WHERE %[1]s IS NOT NULL LIMIT %[3]d",
	// Otherwise a scan of a large table starts where the last one stopped. Compiling takes longer than the reading.
	beforeSample:   "SET LOCAL synchronize_seqscans = off; SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL jit = off",
	selectFromView: "SELECT",
	explain:        "EXPLAIN ",
	shorten: []shortening{
		{regexp.MustCompile(`^(text|character varying|citext|jsonb?|xml|tsvector|vector.*|geometry.*|geography.*|.*\[\])$`), "left(%[1]s::text, %[2]d)"},
		{regexp.MustCompile(`^bytea$`), "substr(%[1]s, 1, %[2]d)"},
	},
}
