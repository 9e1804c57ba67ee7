-- An online bookshop. Every name and figure is invented.
CREATE TABLE author (
  author_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  country TEXT,
  birth_year INTEGER
);
CREATE TABLE book (
  book_id INTEGER PRIMARY KEY,
  title TEXT NOT NULL,
  author_id INTEGER NOT NULL REFERENCES author (author_id),
  genre TEXT,
  published_year INTEGER,
  pages INTEGER,
  price REAL
);
CREATE TABLE customer (
  customer_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  city TEXT,
  joined_on DATE
);
CREATE TABLE orders (
  order_id INTEGER PRIMARY KEY,
  customer_id INTEGER NOT NULL REFERENCES customer (customer_id),
  ordered_on DATE NOT NULL,
  status TEXT NOT NULL
);
CREATE TABLE order_item (
  order_id INTEGER NOT NULL REFERENCES orders (order_id),
  book_id INTEGER NOT NULL REFERENCES book (book_id),
  quantity INTEGER NOT NULL,
  PRIMARY KEY (order_id, book_id)
);

INSERT INTO author VALUES
  (1, 'Maren Solheim', 'Norway', 1961),
  (2, 'Tunde Akinola', 'Nigeria', 1978),
  (3, 'Inés Carvallo', 'Chile', 1955),
  (4, 'Hugh Pellow', 'Ireland', 1984),
  (5, 'Keiko Narumi', 'Japan', 1970),
  (6, 'Orla Devane', 'Ireland', 1990),
  (7, 'Pavel Strnad', 'Czechia', NULL),
  (8, 'Amara Eze', 'Nigeria', 1987);
INSERT INTO book VALUES
  (1, 'The Salt Road', 1, 'History', 2009, 412, 24.5),
  (2, 'Winter Ledger', 1, 'Crime', 2015, 336, 12.99),
  (3, 'A River in Pieces', 2, 'Fiction', 2018, 288, 14.0),
  (4, 'Harmattan', 2, 'Poetry', 2012, 96, 9.5),
  (5, 'The Copper Coast', 3, 'History', 1998, 540, 31.0),
  (6, 'Small Hours', 4, 'Crime', 2021, 304, 11.25),
  (7, 'Last Ferry Home', 4, 'Crime', 2023, 352, 16.75),
  (8, 'Paper Gardens', 5, 'Fiction', 2005, 224, 10.0),
  (9, 'Notes on Moss', 5, 'Science', 2019, 180, 19.9),
  (10, 'The Quiet River', 6, 'Fiction', 2022, 264, 13.5),
  (11, 'Clockmakers', 7, 'History', 2016, 468, 27.0),
  (12, 'Tide Tables', 1, 'Poetry', 2020, 72, 8.75),
  (13, 'Counting Stars', 3, 'Science', 2011, NULL, 22.0),
  (14, 'Second Winter', 1, 'Crime', 2018, 368, 13.25);
INSERT INTO customer VALUES
  (1, 'Ada Whitlock', 'Leeds', '2021-03-14'),
  (2, 'Bruno Keller', 'Bristol', '2021-11-02'),
  (3, 'Chloe Marsh', 'Leeds', '2022-01-20'),
  (4, 'Dev Raman', 'Glasgow', '2022-06-08'),
  (5, 'Elin Rees', 'Cardiff', '2022-09-30'),
  (6, 'Farid Noor', 'Bristol', '2023-02-11'),
  (7, 'Greta Lind', 'Leeds', '2023-07-25'),
  (8, 'Hal Osborne', NULL, '2024-01-05');
INSERT INTO orders VALUES
  (101, 1, '2023-01-09', 'D'), (102, 2, '2023-02-17', 'D'), (103, 1, '2023-04-03', 'D'),
  (104, 3, '2023-05-22', 'C'), (105, 4, '2023-08-14', 'D'), (106, 6, '2023-11-27', 'D'),
  (107, 1, '2023-12-11', 'D'), (108, 3, '2024-01-15', 'D'), (109, 7, '2024-02-02', 'C'),
  (110, 2, '2024-02-19', 'S'), (111, 4, '2024-03-06', 'S'), (112, 1, '2024-03-21', 'S');
INSERT INTO order_item VALUES
  (101, 1, 1), (101, 2, 1), (102, 6, 2), (103, 3, 1), (103, 8, 1), (103, 14, 1), (104, 5, 1),
  (105, 2, 3), (105, 9, 1), (106, 7, 1), (106, 10, 2), (107, 2, 2), (107, 12, 4), (108, 3, 1),
  (108, 6, 1), (109, 11, 1), (110, 7, 2), (110, 1, 1), (111, 10, 1), (112, 9, 1), (112, 7, 1);
