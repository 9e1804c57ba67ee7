SELECT count(*) FROM book
SELECT title FROM book WHERE genre = 'crime'
SELECT country FROM author
SELECT price, title FROM book ORDER BY price DESC LIMIT 1
SELECT * FROM customer WHERE city = 'Leeds'
SELECT genre, avg(price) FROM book GROUP BY genre
SELECT title FROM book WHERE title LIKE 'River%'
SELECT b.title FROM book b JOIN author a ON b.author_id = a.author_id WHERE a.country = 'Ireland' ORDER BY b.published_year
SELECT author FROM book GROUP BY author ORDER BY count(*) DESC LIMIT 1
SELECT name FROM author WHERE author_id NOT IN (SELECT author_id FROM book)
SELECT count(*) FROM orders WHERE status = 'cancelled'
SELECT sum(b.price) FROM orders o JOIN order_item i ON o.order_id = i.order_id JOIN book b ON i.book_id = b.book_id WHERE o.status = 'D'
SELECT c.name, count(*) FROM customer c JOIN orders o ON c.customer_id = o.customer_id GROUP BY c.name HAVING count(*) > 2
SELECT title FROM book WHERE price > avg(price)
SELECT YEAR(ordered_on), count(*) FROM orders GROUP BY YEAR(ordered_on)
SELECT a.name FROM author a JOIN book b ON a.author_id = b.author_id WHERE b.genre = 'Crime' AND b.genre = 'Poetry'
SELECT title FROM book AS b WHERE NOT EXISTS (SELECT 1 FROM order_item AS i WHERE i.book_id = b.book_id)
SELECT 100 * sum(pages > 350) / count(*) FROM book
SELECT genre, title FROM book AS b WHERE price = (SELECT min(price) FROM book WHERE genre = b.genre)
SELECT b.title, count(*) FROM order_item i JOIN book b ON b.book_id = i.book_id GROUP BY b.title ORDER BY count(*) DESC LIMIT 2
SELECT count(*) FROM station WHERE district = "Harbour"
SELECT name FROM station ORDER BY docks DESC
SELECT min(minutes), max(minutes), avg(minutes) FROM trip
SELECT name FROM station WHERE opened_year > 2017 AND opened_year < 2019
SELECT district, count(docks) FROM station GROUP BY district
SELECT count(model) FROM bike WHERE is_electric = 1
SELECT r.name FROM rider r JOIN trip t ON r.rider_id = t.rider_id WHERE t.end_station_id = NULL
SELECT s.name FROM station AS s JOIN trip AS t ON s.station_id = t.start_station_id GROUP BY s.station_id, s.name ORDER BY count(*) DESC LIMIT 1
SELECT start_station_id, end_station_id FROM trip ORDER BY distance_km DESC LIMIT 1
SELECT count(*) FROM trip WHERE start_station_id = end_station_id
SELECT r.plan, sum(t.distance_km) FROM rider AS r JOIN trip AS t ON r.rider_id = t.rider_id GROUP BY r.plan
SELECT name FROM rider EXCEPT SELECT r.name FROM rider AS r JOIN trip AS t ON r.rider_id = t.rider_id
SELECT count(*) FROM trip WHERE started_at >= '2024-06-01' AND started_at < '2024-07-01'
SELECT avg(speed) FROM trip JOIN bike USING (bike_id) WHERE is_electric = 1
SELECT s.name, count(*) FROM station s JOIN trip t ON s.station_id = t.end_station_id GROUP BY s.name
SELECT name FROM station WHERE district = 'Centre' OR docks < 12
SELECT count(*) FROM trip WHERE strftime('%H', started_at) IN (7, 8)
SELECT name FROM rider ORDER BY age LIMIT 1
SELECT avg(count(*)) FROM trip GROUP BY rider_id
SELECT district, name, docks FROM station ORDER BY district, docks DESC
SELECT name FROM department WHERE building = 'Ash House'
SELECT sum(budget) FROM department
SELECT name FROM student WHERE entry_year = 2022 ORDER BY name
SELECT code, title FROM course WHERE title LIKE 'Introduction%'
SELECT name, salary FROM instructor ORDER BY salary DESC LIMIT 3
DELETE FROM course WHERE instructor_id IS NULL
SELECT name, avg(salary) FROM department JOIN instructor ON department.department_id = instructor.department_id GROUP BY name
SELECT i.name FROM instructor AS i JOIN instructor AS m ON i.mentor_id = m.instructor_id WHERE i.salary > m.salary
SELECT s.name FROM student s JOIN enrolment e ON s.student_id = e.student_id WHERE e.mark < 40
SELECT count(*) FROM enrolment WHERE course_code = 'CS100'
SELECT c.title FROM course AS c JOIN enrolment AS e ON c.code = e.course_code GROUP BY c.code, c.title HAVING avg(e.mark) > 70
SELECT s.name, c.title FROM enrolment AS e JOIN student AS s ON e.student_id = s.student_id JOIN course AS c ON e.course_code = c.code WHERE e.term = '2024S' ORDER BY e.mark DESC LIMIT 1
SELECT sum(credits) FROM student JOIN enrolment USING (student_id) JOIN course ON course_code = code WHERE name = 'Ben Okafor'
SELECT name FROM department AS d WHERE NOT EXISTS (SELECT 1 FROM instructor WHERE department_id = d.department_id) AND NOT EXISTS (SELECT 1 FROM student WHERE department_id = d.department_id)
SELECT name FROM instructor WHERE salary > (SELECT avg(salary) FROM instructor)
SELECT CASE WHEN mark >= 70 THEN 'distinction' ELSE 'other' END AS band, count(*) FROM enrolment WHERE mark IS NOT NULL GROUP BY band
SELECT DISTINCT s.name FROM student s JOIN enrolment e ON s.student_id = e.student_id JOIN course c ON e.course_code = c.code WHERE c.title IN ('Calculus', 'Databases')
SELECT max(budget) - min(budget) FROM department
SELECT s.name, e.course_code FROM student AS s JOIN enrolment AS e ON s.student_id = e.student_id GROUP BY s.name, e.course_code HAVING count(*) > 1
SELECT name FROM instructor WHERE mentor_id = 1
