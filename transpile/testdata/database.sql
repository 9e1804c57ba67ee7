CREATE TABLE Pet (id INTEGER PRIMARY KEY, Name TEXT, age INTEGER, weight REAL, price NUMBER, code TEXT, owner INTEGER,
  born DATE, seen DATETIME, noted TEXT, score INTEGER, "order" TEXT, "Tag (a/b)" TEXT);
INSERT INTO Pet VALUES
  (1, 'Rex', 7, 12.5, 5, '10', 1, '2020-01-01', '2020-01-31 23:59:58', '2021-03-04', 9, 'a', 'x\y'),
  (2, 'rex', 3, 4.0, 2.5, '9', 1, '2020-01-31', '2019-12-29 00:00:00', '2021-03-04T05:06:07', 'n/a', 'B', '50%'),
  (3, 'Ada ', NULL, NULL, NULL, '2', 2, NULL, NULL, 'soon', 10, NULL, '[a]'),
  (4, 'Émile', 0, 0.5, 7, '3.5 kg', NULL, '2016-02-29', '2024-07-07 07:07:07', '12:30', '', 'a', NULL),
  (5, NULL, -7, 2.5, 4, NULL, 2, '2020-12-31', '2021-01-03 12:00:00', NULL, NULL, 'c', '--a-');
CREATE TABLE owner (owner INTEGER PRIMARY KEY, name TEXT, city TEXT);
INSERT INTO owner VALUES (1, 'Ann', 'Oslo'), (2, 'Bob', 'Oslo'), (3, 'Cy', NULL);
CREATE TABLE visit (pet TEXT, cost REAL);
INSERT INTO visit VALUES ('1', 10), ('01', 20), ('2', NULL), ('none', 5);
CREATE TABLE item (id INTEGER PRIMARY KEY, price TEXT, label TEXT COLLATE NOCASE, brand TEXT COLLATE NOCASE, padded TEXT COLLATE RTRIM, sold TEXT);
INSERT INTO item VALUES (1, '3.0', 'rex', 'b', 'a', '2020-01-01 10:00+02:00'), (2, '4.0', 'Rex', 'C', 'a ', NULL), (3, '5', 'ada', 'a', NULL, NULL),
  (4, '1e1 kg', 'éMILE', 'a', NULL, NULL), (5, NULL, 'Émile', NULL, NULL, NULL);
