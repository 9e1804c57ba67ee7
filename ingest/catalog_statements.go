package ingest

// OpenStatements returns a catalog of the one database that Statements describe, and the db_id that it has there.
func OpenStatements(statements string) (*Catalog, string, error) {
	catalog, err := OpenCatalog(Options{})
	if err != nil {
		return nil, "", err
	}
	id, err := catalog.rows.add("schema", statements, 0)
	return catalog, id, err
}

// CreatingStatements is Statements for a text that need not be a schema. It returns "" if the text creates nothing.
func CreatingStatements(text string) string {
	if statements, creates := cutStatements(text); creates {
		return statements
	}
	return ""
}
