CREATE SCHEMA crm;
CREATE TYPE status AS ENUM ('new', 'paid', 'Shipped', 'lost');
CREATE TYPE crm."Mood" AS ENUM ('sad', 'glad');
CREATE TABLE customers (id integer PRIMARY KEY, name varchar(40) NOT NULL, "Country" char(3), born date, vip boolean);
CREATE TABLE crm.customers (id integer PRIMARY KEY, name text, mood crm."Mood");
CREATE TABLE crm.leads (id integer PRIMARY KEY, customer_id integer REFERENCES crm.customers, score real, address inet);
CREATE TABLE orders (
  id integer PRIMARY KEY, customer_id integer REFERENCES customers, status status, placed timestamptz, shipped timestamptz,
  noted timestamp, due date, slot time, took interval, total numeric(12, 2), rate numeric, weight double precision, ratio real,
  items smallint, views bigint, gift boolean, note text, code varchar(8), token uuid, details jsonb, raw json, tags text[], sizes integer[]
);
COMMENT ON TABLE orders IS 'One row for each order';
COMMENT ON COLUMN orders.total IS 'In euros, with tax';
INSERT INTO customers VALUES (1, 'Ann', 'DE', '1990-02-28', true), (2, 'bob', 'FR', '2000-02-29', false), (3, 'Çelik', NULL, NULL, NULL), (4, 'Dee', 'DE', '1985-12-31', true);
INSERT INTO crm.customers VALUES (1, 'Zed', 'glad'), (2, 'Yan', 'sad'), (5, 'Ann', NULL);
INSERT INTO crm.leads VALUES (1, 1, 0.1, '10.0.0.1'), (2, 1, 2.5, NULL), (3, 5, NULL, '10.0.0.2');
INSERT INTO orders VALUES
(1, 1, 'paid', '2025-01-01 00:00+00', '2025-01-02 00:00+00', '2025-01-01 00:00', '2025-01-31', '09:30', '1 day', 0.10, 1.23456, 2.5, 0.1, 3, 5000000000, true, 'Red_pen', 'a1',
 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{"size": 3, "colour": "red", "paid": true, "box": {"width": 2.5}, "parts": [1, 2]}', '{"size": 1, "colour": "blue"}', '{red,sale}', '{1,2,3}'),
(2, 1, 'Shipped', '2025-01-15 10:30:15.25+00', '2025-01-18 10:30:15.25+00', '2024-12-31 23:59:59', '2024-02-29', '23:59:59', '3 days 4 hours', 19.99, 0.5, -0.75, 1.5, -7, 12, false, '50% off', 'B2',
 'b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a12', '{"size": 10, "colour": "Blue", "paid": false, "box": {"width": 4}, "parts": []}', '{"size": 7}', '{blue}', '{4}'),
(3, 2, 'new', '2024-12-31 23:30-02', NULL, '2025-03-30 02:30', '2025-03-01', '00:00', '1 month 2 days', 250.00, -3, 100, 3.25, 2, -5, NULL, 'it''s a\b', 'a1',
 NULL, '{"size": null, "colour": "red"}', NULL, '{}', '{}'),
(4, 3, 'paid', '2025-03-30 12:00+00', '2025-04-01 12:00+00', NULL, NULL, NULL, '-90 minutes', 7.55, 7, 0.5, NULL, 5, 7, true, 'red', NULL,
 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{}', '{"colour": "red"}', '{sale,NULL}', '{3,5}'),
(5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
(6, 2, 'lost', '2024-06-30 18:45+00', NULL, '2024-06-30 18:45', '2025-01-01', '12:00', '36 hours', -12.45, 2.675, 3.5, 8, 1, 1, false, '', '12',
 'c0eebc99-9c0b-4ef8-bb6d-6bb9bd380a13', '{"size": -2, "parts": [3], "paid": true}', '{}', '{red}', '{2}');
