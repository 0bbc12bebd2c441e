import java.io.StringReader;
import java.io.StringWriter;
import java.math.BigDecimal;
import java.sql.*;
import java.time.*;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import org.postgresql.PGConnection;
import org.postgresql.util.PGInterval;
import org.postgresql.util.PGobject;

/** pgJDBC at its defaults, in a JVM whose zone is New York's. Prints the name of each check that passes. */
public class JdbcClient {
  interface Check {
    void run() throws Exception;
  }

  static final String ENDLESS = "SELECT generate_series(1, 1000000000000)";
  static String url;
  static Connection conn;

  public static void main(String[] args) throws Exception {
    url = args[0];
    conn = DriverManager.getConnection(url);
    run("parameters", JdbcClient::parameters);
    run("types", JdbcClient::types);
    run("failures", JdbcClient::failures);
    run("transactions", JdbcClient::transactions);
    run("batches", JdbcClient::batches);
    run("copy", JdbcClient::copy);
    run("cancel", JdbcClient::cancel);
    conn.close();
  }

  static void run(String name, Check check) throws Exception {
    check.run();
    conn.setAutoCommit(true);
    update("DELETE FROM items");
    System.out.println(name);
  }

  static void same(Object got, Object want) {
    assert Objects.deepEquals(got, want) : "got " + got + ", want " + want;
  }

  static void fails(String state, Check check) throws Exception {
    try {
      check.run();
      assert false : "no error " + state;
    } catch (SQLException e) {
      same(e.getSQLState(), state);
    }
  }

  static int update(String sql) throws SQLException {
    return conn.createStatement().executeUpdate(sql);
  }

  static String column(ResultSet rows) throws SQLException {
    List<String> values = new ArrayList<>();
    while (rows.next()) values.add(rows.getString(1));
    return String.join(" ", values);
  }

  static String ids(Connection on) throws SQLException {
    return column(on.createStatement().executeQuery("SELECT id FROM items ORDER BY id"));
  }

  static void parameters() throws Exception {
    assert conn.isValid(0);
    same(column(conn.createStatement().executeQuery("SHOW TIME ZONE")), "America/New_York");
    PreparedStatement day = conn.prepareStatement("SELECT date_trunc('day', ?::timestamptz) + ? * INTERVAL '1 day'");
    day.setTimestamp(1, Timestamp.valueOf("2026-03-08 22:30:00"));
    day.setInt(2, 1);
    same(column(day.executeQuery()), "2026-03-09 00:00:00-04");
    ParameterMetaData inferred = conn.prepareStatement("INSERT INTO items VALUES (?, ?)").getParameterMetaData();
    same(inferred.getParameterTypeName(1) + " " + inferred.getParameterTypeName(2), "int4 text");
  }

  static void types() throws Exception {
    PGobject json = new PGobject();
    json.setType("jsonb");
    json.setValue("{\"a\": [1, null]}");
    Object[] every = {
      true, (short) -2, 1L << 62, 1.5f, -0.1, new BigDecimal("-12345678901234.5678"), "n\u00e9 'x' \\", "abc", LocalDate.of(2026, 3, 4),
      LocalTime.of(1, 2, 3, 4000), LocalDateTime.of(2026, 3, 8, 2, 30), OffsetDateTime.parse("2026-07-01T12:00:00.000001Z"),
      new PGInterval(1, 2, 3, 4, 5, 6.5), new byte[] {0, -1}, new UUID(1, 7), json, new Integer[] {1, null}, new String[] {"a,b", "\"", "NULL"},
    };
    PreparedStatement insert = conn.prepareStatement("INSERT INTO every VALUES (?" + ", ?".repeat(every.length) + ")");
    PreparedStatement select = conn.prepareStatement("SELECT * FROM every WHERE id = ?");
    // From its fifth run a statement is prepared on the server, and its results come in binary.
    for (int id = 0; id < 8; id++) {
      boolean nulls = id % 3 == 0;
      insert.setInt(1, id);
      for (int i = 0; i < every.length; i++) insert.setObject(i + 2, nulls ? null : every[i]);
      same(insert.executeUpdate(), 1);
      select.setInt(1, id);
      ResultSet row = select.executeQuery();
      assert row.next();
      for (int i = 0; i < every.length; i++) {
        if (nulls) same(row.getObject(i + 2), null);
        else if (every[i] instanceof Object[]) same(row.getArray(i + 2).getArray(), every[i]);
        else if (every[i] instanceof byte[]) same(row.getBytes(i + 2), every[i]);
        else same(row.getObject(i + 2, every[i].getClass()), every[i]);
      }
    }
    // The classes of java.sql go as text with an offset, and leave their type to the server.
    Timestamp noon = Timestamp.valueOf("2026-07-01 12:00:00.25");
    PreparedStatement old = conn.prepareStatement("UPDATE every SET d = ?, t = ?, ts = ?, tz = ? WHERE id = 0 RETURNING concat_ws('|', d, t, ts, tz)");
    old.setDate(1, Date.valueOf("2026-03-04"));
    old.setTime(2, Time.valueOf("01:02:03"));
    old.setTimestamp(3, noon);
    old.setTimestamp(4, noon);
    same(column(old.executeQuery()), "2026-03-04|01:02:03|2026-07-01 12:00:00.25|2026-07-01 12:00:00.25-04");
    ResultSetMetaData columns = select.getMetaData();
    same(columns.getColumnTypeName(7) + columns.getPrecision(7) + "," + columns.getScale(7), "numeric20,4");
  }

  static void failures() throws Exception {
    fails("42703", () -> update("DELETE FROM items WHERE nothing"));
    PreparedStatement insert = conn.prepareStatement("INSERT INTO items VALUES (?)");
    insert.setString(1, "1");
    fails("42804", insert::execute);
    insert.setLong(1, 1L << 40);
    fails("22003", insert::execute);
  }

  static void transactions() throws Exception {
    same(conn.getTransactionIsolation(), Connection.TRANSACTION_READ_COMMITTED);
    conn.setAutoCommit(false);
    PreparedStatement insert = conn.prepareStatement("INSERT INTO items VALUES (1)", Statement.RETURN_GENERATED_KEYS);
    insert.executeUpdate();
    same(column(insert.getGeneratedKeys()), "1");
    Savepoint before = conn.setSavepoint();
    update("INSERT INTO items VALUES (2)");
    fails("23505", insert::execute);
    fails("25P02", () -> ids(conn));
    conn.rollback(before);
    try (Connection other = DriverManager.getConnection(url)) {
      same(ids(other), "");
      conn.commit();
      same(ids(other), "1");
    }
    conn.setReadOnly(true);
    fails("25006", () -> update("DELETE FROM items"));
    conn.rollback();
    conn.setReadOnly(false);
  }

  static void batches() throws Exception {
    PreparedStatement insert = conn.prepareStatement("INSERT INTO items VALUES (?, 'x')");
    for (int id = 0; id < 500; id++) {
      insert.setInt(1, id);
      insert.addBatch();
    }
    same(Arrays.stream(insert.executeBatch()).sum(), 500);
    for (int id : new int[] {900, 1, 901}) {
      insert.setInt(1, id);
      insert.addBatch();
    }
    fails("23505", insert::executeBatch);
    same(update("DELETE FROM items WHERE id >= 499"), 1);

    // In a transaction a fetch size reads a portal piece by piece, so the result need have no end.
    conn.setAutoCommit(false);
    try (Statement reader = conn.createStatement()) {
      reader.setFetchSize(10);
      ResultSet rows = reader.executeQuery(ENDLESS);
      for (long n = 1; n <= 35; n++) {
        assert rows.next() && rows.getLong(1) == n;
        same(update("UPDATE items SET name = 'y' WHERE id = " + n), 1);
      }
    }
  }

  static void copy() throws Exception {
    var copier = conn.unwrap(PGConnection.class).getCopyAPI();
    same(copier.copyIn("COPY items FROM STDIN CSV", new StringReader("1,\"a,b\"\n2,\n")), 2L);
    fails("22P02", () -> copier.copyIn("COPY items FROM STDIN", new StringReader("3\tc\nx\td\n")));
    StringWriter out = new StringWriter();
    copier.copyOut("COPY (SELECT * FROM items ORDER BY id) TO STDOUT", out);
    same(out.toString(), "1\ta,b\n2\t\\N\n");
  }

  static void cancel() throws Exception {
    Statement slow = conn.createStatement();
    slow.setQueryTimeout(1);
    fails("57014", () -> slow.execute("SELECT count(*) FROM (" + ENDLESS + ") n"));
  }
}
