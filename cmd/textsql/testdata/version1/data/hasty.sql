SELECT count(*) FROM book
SELECT title FROM book WHERE genre = 'crime'
SELECT country FROM author
SELECT * FROM customer WHERE city = 'Leeds'
SELECT b.title FROM book b JOIN author a ON b.author_id = a.author_id WHERE a.country = 'Ireland' ORDER BY b.published_year
SELECT count(*) FROM orders WHERE status = 'cancelled'
