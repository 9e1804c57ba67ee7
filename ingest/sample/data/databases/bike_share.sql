-- A town's bicycle hire scheme. Every name and figure is invented.
CREATE TABLE station (
  station_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  district TEXT NOT NULL,
  docks INTEGER NOT NULL,
  opened_year INTEGER
);
CREATE TABLE bike (
  bike_id INTEGER PRIMARY KEY,
  model TEXT NOT NULL,
  is_electric BOOLEAN NOT NULL,
  purchase_cost REAL
);
CREATE TABLE rider (
  rider_id INTEGER PRIMARY KEY,
  name TEXT NOT NULL,
  plan TEXT NOT NULL,
  age INTEGER
);
CREATE TABLE trip (
  trip_id INTEGER PRIMARY KEY,
  bike_id INTEGER NOT NULL REFERENCES bike (bike_id),
  rider_id INTEGER NOT NULL REFERENCES rider (rider_id),
  start_station_id INTEGER NOT NULL REFERENCES station (station_id),
  end_station_id INTEGER REFERENCES station (station_id),
  started_at DATETIME NOT NULL,
  minutes INTEGER,
  distance_km REAL
);

INSERT INTO station VALUES
  (1, 'Market Square', 'Centre', 32, 2016),
  (2, 'Railway Station', 'Centre', 40, 2016),
  (3, 'North Quay', 'Harbour', 18, 2018),
  (4, 'Lighthouse Park', 'Harbour', 12, 2021),
  (5, 'University Gate', 'Hillside', 28, 2017),
  (6, 'Observatory', 'Hillside', 10, 2022),
  (7, 'Corn Exchange', 'Centre', 16, 2019),
  (8, 'Mill Park', 'Riverside', 14, 2023);
INSERT INTO bike VALUES
  (1, 'Town 3', 0, 420.0), (2, 'Town 3', 0, 420.0), (3, 'Town 7', 0, 515.5), (4, 'Volt', 1, 1290.0),
  (5, 'Volt', 1, 1340.0), (6, 'Cargo E', 1, 2150.0), (7, 'Town 7', 0, 530.0), (8, 'Town 3', 0, NULL);
INSERT INTO rider VALUES
  (1, 'Imogen Hart', 'annual', 34), (2, 'Jonas Weil', 'monthly', 22), (3, 'Kavya Menon', 'annual', 29),
  (4, 'Leo Brandt', 'casual', 47), (5, 'Mina Sato', 'monthly', 19), (6, 'Noel Farrow', 'casual', NULL),
  (7, 'Olga Petran', 'annual', 58);
INSERT INTO trip VALUES
  (1, 1, 1, 1, 2, '2024-05-01 07:42:00', 9, 1.8),
  (2, 4, 3, 2, 5, '2024-05-01 08:15:00', 14, 4.1),
  (3, 2, 2, 5, 1, '2024-05-01 17:30:00', 18, 3.6),
  (4, 1, 1, 2, 1, '2024-05-02 18:05:00', 11, 1.9),
  (5, 6, 4, 3, 4, '2024-05-04 11:20:00', 42, 6.5),
  (6, 5, 5, 5, 6, '2024-05-07 21:10:00', 8, 2.2),
  (7, 3, 3, 2, 5, '2024-05-09 08:20:00', 23, 4.0),
  (8, 4, 6, 4, 4, '2024-05-12 14:00:00', 75, 16.3),
  (9, 1, 1, 1, 2, '2024-05-15 07:45:00', 10, 1.8),
  (10, 7, 2, 7, 3, '2024-05-24 19:55:00', 13, 2.7),
  (11, 4, 3, 2, 5, '2024-06-03 08:10:00', 15, 4.2),
  (12, 2, 5, 5, 7, '2024-06-05 12:35:00', 16, 3.1),
  (13, 5, 1, 1, 3, '2024-06-08 10:05:00', 12, 3.4),
  (14, 3, 4, 3, 3, '2024-06-09 15:40:00', 55, 9.8),
  (15, 4, 2, 2, 6, '2024-06-14 22:25:00', 21, 5.9),
  (16, 7, 3, 5, 2, '2024-06-18 17:50:00', 17, 4.0),
  (17, 4, 1, 2, 7, '2024-06-21 09:00:00', 5, 1.1),
  (18, 2, 6, 7, NULL, '2024-06-30 23:15:00', NULL, NULL);
