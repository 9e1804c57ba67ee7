CREATE TABLE customers (id int PRIMARY KEY, name varchar(40) NOT NULL, Country char(3), born date, vip boolean);
CREATE TABLE orders (
  id int PRIMARY KEY, customer_id int, status enum('new', 'paid', 'Shipped', 'lost'), placed timestamp(6) NULL, shipped timestamp(6) NULL,
  noted datetime, due date, slot time, total decimal(12, 2) COMMENT 'In euros, with tax', rate decimal(20, 6), weight double, ratio float,
  items smallint, views bigint, gift boolean, note text, code varchar(8), details json, tags set('red', 'blue', 'sale'), season year, stock int unsigned,
  FOREIGN KEY (customer_id) REFERENCES customers (id)
) COMMENT 'One row for each order';
INSERT INTO customers VALUES (1, 'Ann', 'DE', '1990-02-28', true), (2, 'bob', 'FR', '2000-02-29', false), (3, 'Çelik', NULL, NULL, NULL), (4, 'Dee', 'DE', '1985-12-31', true);
INSERT INTO orders VALUES
(1, 1, 'paid', '2025-01-01 00:00', '2025-01-02 00:00', '2025-01-01 00:00', '2025-01-31', '09:30', 0.10, 1.23456, 2.5, 0.1, 3, 5000000000, true, 'Red_pen', 'a1',
 '{"size": 3, "colour": "red", "paid": true, "box": {"width": 2.5}, "parts": [1, 2]}', 'red,sale', 2025, 4),
(2, 1, 'Shipped', '2025-01-15 10:30:15.25', '2025-01-18 10:30:15.25', '2024-12-31 23:59:59', '2024-02-29', '23:59:59', 19.99, 0.5, -0.75, 1.5, -7, 12, false, '50% off', 'B2',
 '{"size": 10, "colour": "Blue", "paid": false, "box": {"width": 4}, "parts": []}', 'blue', 2024, 0),
(3, 2, 'new', '2025-01-01 01:30', NULL, '2025-03-30 02:30', '2025-03-01', '00:00', 250.00, -3, 100, 3.25, 2, -5, NULL, 'it''s a\\b', 'a1', '{"size": null, "colour": "red"}', '', 2025, 9),
(4, 3, 'paid', '2025-03-30 12:00', '2025-04-01 12:00', NULL, NULL, NULL, 7.55, 7, 0.5, NULL, 5, 7, 2, 'red', NULL, '{}', 'sale', NULL, 1),
(5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
(6, 2, 'lost', '2024-06-30 18:45', NULL, '2024-06-30 18:45', '2025-01-01', '12:00', -12.45, 2.675, 3.5, 8, 1, 1, false, '', '12', '{"size": -2, "parts": [3], "paid": true}', 'red', 1999, 30);
