CREATE TABLE author (id INTEGER PRIMARY KEY, name TEXT NOT NULL, country TEXT, born DATE, active BOOLEAN, mentor_id INTEGER);
CREATE TABLE book (
  id INTEGER PRIMARY KEY, title TEXT, author_id INTEGER REFERENCES author, genre TEXT,
  pages INTEGER, price REAL, weight NUMERIC, code TEXT
);
CREATE TABLE sale (
  book_id INTEGER REFERENCES book (id), shop TEXT, quantity INTEGER, sold_at DATETIME,
  PRIMARY KEY (book_id, shop)
);
CREATE TABLE refund (book_id INTEGER, shop TEXT, reason TEXT, FOREIGN KEY (book_id, shop) REFERENCES sale (book_id, shop));
CREATE TABLE "select" ("a b" INTEGER, "a-b" INTEGER, a_b INTEGER, class TEXT, "2nd" TEXT, metadata TEXT, "größe" REAL, datetime DATE, "it's" TEXT, "__x" TEXT);
CREATE TABLE "cast" (id INTEGER PRIMARY KEY, book_id INTEGER REFERENCES book (id), role TEXT);

INSERT INTO author VALUES
  (1, 'Ada', 'Norway', '1961-03-04', 1, NULL), (2, 'Bo', 'Chile', '1978-11-30', 0, 1), (3, 'Cy O''Neil', NULL, '1955-07-19', 1, 1),
  (4, 'Di', 'Norway', NULL, NULL, 2), (5, 'ed', 'Japan', '1990-01-01', 2, 3);
INSERT INTO book VALUES
  (1, 'Salt', 1, 'novel', 320, 12.5, 3, '7'), (2, 'Salt Again', 1, 'novel', 101, 9.99, 2.5, '10'), (3, '100% Rain', 2, 'poetry', 64, 7.0, 7, '9'),
  (4, 'a_b', 3, 'essay', 211, NULL, NULL, 'x'), (5, 'Tide', 3, 'novel', 455, 21.0, 4, NULL), (6, 'Orphan', NULL, NULL, 15, 3.25, 1, '7'),
  (7, 'Low', 5, 'poetry', 88, 12.5, 9, '2.5');
INSERT INTO sale VALUES
  (1, 'north', 3, '2020-01-05 10:30:00'), (1, 'south', 1, '2020-06-07 18:00:59'), (2, 'north', 7, '2021-02-01 00:00:00'),
  (3, 'east', 2, '2021-12-31 23:59:59'), (5, 'north', 4, '2022-08-15 09:05:00'), (5, 'east', 5, NULL);
INSERT INTO refund VALUES (1, 'south', 'torn'), (5, 'north', 'late');
INSERT INTO "select" VALUES (1, 2, 3, 'first', 'b', 'm', 1.5, '2020-01-01', 'q', 'x');
INSERT INTO "cast" VALUES (1, 1, 'hero'), (2, 5, 'ghost');
