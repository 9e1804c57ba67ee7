package predict

import (
	"context"
	"fmt"

	"textsql/dataset"
	"textsql/engine"
	"textsql/ingest"
	"textsql/internal/options"
	"textsql/internal/parallel"
	"textsql/labels"
	"textsql/retriever/values"
)

// RequestOptions decide what every method is shown.
type RequestOptions struct {
	NoEvidence   bool `option:"no-evidence" help:"leave the evidence out of the prompt"`
	Descriptions bool `option:"descriptions" help:"put the columns' descriptions in the prompt"`
	// Engine is what Connect sets Server from.
	Engine string `option:"engine" help:"run the queries on the server at this <URL>, which holds the migrated databases"`
	// Server, if set, gives the dialect to answer in and runs the methods' queries.
	Server *engine.Server
	Limits engine.Limits
}

// Connect sets Server where Engine is a URL, and returns what closes it.
func (o *RequestOptions) Connect(ctx context.Context) (disconnect func(), err error) {
	dialect, _ := dataset.ParseDialect(o.Engine)
	if o.Engine == "" || dialect == dataset.SQLite {
		return func() {}, nil
	}
	if !engine.IsURL(o.Engine) {
		return nil, options.Mistakef("--engine takes a server's URL, or sqlite for the dataset's own files")
	}
	if o.Server, err = engine.Connect(ctx, o.Engine); err != nil {
		return nil, err
	}
	return func() { o.Server.Close() }, nil
}

// Requests pairs examples, whose golds are in the given dialect, with their schemas and databases.
func Requests(ctx context.Context, catalog *ingest.Catalog, dialect dataset.Dialect, examples []dataset.Example, options RequestOptions) ([]Request, error) {
	var ids []string
	templates := map[string]Request{}
	for _, example := range examples {
		if _, seen := templates[example.DatabaseID]; !seen {
			ids = append(ids, example.DatabaseID)
			templates[example.DatabaseID] = Request{}
		}
	}
	shelf := &values.Shelf{Databases: catalog}
	prepare := func(ctx context.Context, id string) (Request, error) {
		schema, err := catalog.SampledSchema(ctx, id)
		if err != nil {
			return Request{}, err
		}
		request := Request{Example: dataset.Example{DatabaseID: id}, Schema: schema, Dialect: dialect, GoldDialect: dialect, Limits: options.Limits}
		request.Values = func(ctx context.Context) (*values.Index, error) { return shelf.Index(ctx, id, schema) }
		if !options.Descriptions && schema.Server == "" { // A server's comments are part of its schema.
			request.Schema = withoutDescriptions(schema)
		}
		switch location := catalog.Locate(id); {
		case options.Server != nil:
			request.Dialect = options.Server.Dialect()
			request.Open = func(ctx context.Context) (engine.Database, error) { return options.Server.Database(ctx, id) }
			if !location.Missing && !location.IsURL() && catalog.Fault(ctx, id) == nil {
				err = checkCopy(ctx, catalog, request)
			}
		case !location.Missing && (location.IsURL() || dialect == dataset.SQLite): // A file runs no other dialect.
			request.Open = func(ctx context.Context) (engine.Database, error) { return catalog.OpenDatabase(ctx, id) }
		}
		return request, err
	}
	for template, err := range parallel.Map(ctx, 0, parallel.Values(ids), prepare) {
		if err != nil {
			return nil, err
		}
		templates[template.DatabaseID] = template
	}
	requests := make([]Request, len(examples))
	for i, example := range examples {
		if options.NoEvidence {
			example.Evidence = ""
		}
		requests[i] = templates[example.DatabaseID]
		requests[i].Example = example
	}
	return requests, nil
}

// checkCopy refuses a server's copy of a database whose file has changed since it was migrated.
func checkCopy(ctx context.Context, catalog *ingest.Catalog, request Request) error {
	original, err := catalog.OpenDatabase(ctx, request.DatabaseID)
	if err != nil {
		return err
	}
	defer original.Close()
	copied, err := request.Open(ctx)
	if err != nil {
		return fmt.Errorf("database %s: %w", request.DatabaseID, err)
	}
	defer copied.Close()
	return engine.CheckCopy(ctx, original, copied)
}

func withoutDescriptions(schema *dataset.Schema) *dataset.Schema {
	bare := labels.Clone(schema)
	for _, table := range bare.Tables {
		for i := range table.Columns {
			table.Columns[i].Description = ""
		}
	}
	return bare
}

// Engines returns the name and version of the engine behind the first request that has a database.
func Engines(ctx context.Context, requests []Request) (map[string]string, error) {
	for _, request := range requests {
		if request.Open == nil {
			continue
		}
		database, err := request.Open(ctx)
		if err != nil {
			return nil, fmt.Errorf("database %s: %w", request.DatabaseID, err)
		}
		return map[string]string{string(database.Dialect()): database.Version()}, database.Close()
	}
	return nil, nil
}
