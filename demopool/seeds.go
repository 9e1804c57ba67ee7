package demopool

import "textsql/dataset"

// Seeds returns the five demonstrations that a model sees before there is any
// other. They are on the bundled sample's bookshop, and are stored in no pool.
// Each shows something that SQLAlchemy spells unlike SQL.
func Seeds() []Entry {
	seeds := []Entry{{
		Question: "What share of all orders has been delivered, in percent?",
		Evidence: "delivered refers to status = 'D'",
		SQL:      "SELECT sum(CASE WHEN status = 'D' THEN 1 ELSE 0 END) * 100.0 / count(*) FROM orders",
		Code: `stmt = select(
    func.sum(case((orders.status == 'D', 1), else_=0)) * 100 / func.count()
).select_from(orders)`,
	}, {
		Question: "Which is the longest book that is either crime or poetry?",
		SQL:      "SELECT title FROM book WHERE genre = 'Crime' OR genre = 'Poetry' ORDER BY pages DESC LIMIT 1",
		Code: `stmt = select(book.title).where(
    (book.genre == 'Crime') | (book.genre == 'Poetry')
).order_by(book.pages.desc()).limit(1)`,
	}, {
		Question: "For each country with more than one book published after 2000, give the average price of those books.",
		SQL: "SELECT author.country, avg(book.price) FROM author JOIN book ON book.author_id = author.author_id" +
			" WHERE book.published_year > 2000 GROUP BY author.country HAVING count(*) > 1",
		Code: `stmt = select(author.country, func.avg(book.price)).select_from(author).join(
    book, book.author_id == author.author_id
).where(book.published_year > 2000).group_by(author.country).having(func.count() > 1)`,
	}, {
		Question: "In which different cities live customers who have never cancelled an order?",
		Evidence: "cancelled refers to status = 'C'",
		SQL:      "SELECT DISTINCT city FROM customer WHERE customer_id NOT IN (SELECT customer_id FROM orders WHERE status = 'C')",
		Code: `stmt = select(customer.city).where(
    customer.customer_id.not_in(select(orders.customer_id).where(orders.status == 'C'))
).distinct()`,
	}, {
		Question: "Which genres have both a book of over 300 pages and a book that is cheaper than the average?",
		SQL:      "SELECT genre FROM book WHERE pages > 300 INTERSECT SELECT genre FROM book WHERE price < (SELECT avg(price) FROM book)",
		Code: `average = select(func.avg(book.price)).scalar_subquery()
stmt = intersect(
    select(book.genre).where(book.pages > 300),
    select(book.genre).where(book.price < average),
)`,
	}}
	schema := &dataset.Schema{ID: "bookshop", Tables: []dataset.Table{
		table("author", "author_id", "INTEGER", "country", "TEXT"),
		table("book", "book_id", "INTEGER", "title", "TEXT", "author_id", "INTEGER", "genre", "TEXT", "published_year", "INTEGER", "pages", "INTEGER", "price", "REAL"),
		table("customer", "customer_id", "INTEGER", "city", "TEXT"),
		table("orders", "order_id", "INTEGER", "customer_id", "INTEGER", "status", "TEXT"),
	}}
	for i := range seeds {
		seed := &seeds[i]
		seed.DatabaseID, seed.Schema, seed.Dialect = schema.ID, schema, dataset.SQLite
		seed.Origin, seed.Index, seed.Author, seed.Verified = Seed, i, Seed, ByRows
	}
	return seeds
}

// table takes names and types in turn. The first column is the key.
func table(name string, columns ...string) dataset.Table {
	built := dataset.Table{Name: name, PrimaryKey: columns[:1]}
	for i := 0; i < len(columns); i += 2 {
		built.Columns = append(built.Columns, dataset.Column{Name: columns[i], Type: columns[i+1]})
	}
	return built
}
