package engine

// Of these two engines only one schema is read at a time.

var sqlServerCatalog = catalog{
	searchPath:  "SELECT SCHEMA_NAME()",
	listSchemas: "SELECT name FROM sys.schemas",
	listTables: `
SELECT name, CASE type WHEN 'V' THEN 1 ELSE 0 END FROM sys.objects
WHERE schema_id = SCHEMA_ID(%[1]s) AND type IN ('U', 'V') AND is_ms_shipped = 0 ORDER BY create_date, name`,
	listColumns: `
SELECT o.name, c.name, TYPE_NAME(c.user_type_id), 1 - c.is_nullable
FROM sys.objects o JOIN sys.columns c ON c.object_id = o.object_id
WHERE o.schema_id = SCHEMA_ID(%[1]s) ORDER BY c.column_id`,
	listKeys: `
SELECT OBJECT_NAME(k.parent_object_id), k.name, COL_NAME(c.object_id, c.column_id), NULL, NULL, c.key_ordinal
FROM sys.key_constraints k JOIN sys.index_columns c ON c.object_id = k.parent_object_id AND c.index_id = k.unique_index_id
WHERE k.schema_id = SCHEMA_ID(%[1]s) AND k.type = 'PK' AND c.key_ordinal > 0
UNION ALL
SELECT OBJECT_NAME(k.parent_object_id), k.name, COL_NAME(c.parent_object_id, c.parent_column_id),
  OBJECT_NAME(c.referenced_object_id), COL_NAME(c.referenced_object_id, c.referenced_column_id), c.constraint_column_id
FROM sys.foreign_keys k JOIN sys.foreign_key_columns c ON c.constraint_object_id = k.object_id
WHERE k.schema_id = SCHEMA_ID(%[1]s)
ORDER BY 1, 2, 6`,
	firstCells: "SELECT TOP %[3]d %[1]s FROM %[2]s WHERE %[1]s IS NOT NULL",
}

var oracleCatalog = catalog{
	searchPath:  "SELECT SYS_CONTEXT('USERENV', 'CURRENT_SCHEMA') FROM dual",
	listSchemas: "SELECT username FROM all_users",
	listTables: `
SELECT object_name, CASE object_type WHEN 'VIEW' THEN 1 ELSE 0 END FROM all_objects
WHERE owner = %[1]s AND object_type IN ('TABLE', 'VIEW') ORDER BY object_id`,
	listColumns: `
SELECT table_name, column_name, data_type, CASE nullable WHEN 'N' THEN 1 ELSE 0 END
FROM all_tab_columns WHERE owner = %[1]s ORDER BY column_id`,
	listKeys: `
SELECT k.table_name, k.constraint_name, c.column_name, p.table_name, p.column_name
FROM all_constraints k JOIN all_cons_columns c ON c.owner = k.owner AND c.constraint_name = k.constraint_name
LEFT JOIN all_cons_columns p ON p.owner = k.r_owner AND p.constraint_name = k.r_constraint_name AND p.position = c.position
WHERE k.owner = %[1]s AND (k.constraint_type = 'P' OR k.constraint_type = 'R' AND p.table_name IS NOT NULL)
ORDER BY k.table_name, k.constraint_name, c.position`,
	firstCells: "SELECT %[1]s FROM %[2]s WHERE %[1]s IS NOT NULL AND ROWNUM <= %[3]d",
}
