CREATE TABLE stock (id int PRIMARY KEY, name text, units int);
INSERT INTO stock SELECT i, md5(i::text), 100000 FROM generate_series(1, 2000) i;
CREATE TABLE orders (id serial, product int);
