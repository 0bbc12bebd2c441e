import java.sql.*;
import java.util.*;

/** Prints what pgJDBC's DatabaseMetaData says of the schema. */
public class Metadata {
    public static void main(String[] args) throws SQLException {
        try (Connection connection = DriverManager.getConnection(args[0])) {
            DatabaseMetaData m = connection.getMetaData();
            print("schemas", m.getSchemas(null, "p%"));
            print("tables", m.getTables(null, "public", "%", new String[] {"TABLE", "VIEW", "MATERIALIZED VIEW"}));
            // From its fifth run a statement is prepared, and its results are binary.
            for (int run = 0; run < 2; run++) {
                for (String table : List.of("orders", "Line Items", "large", "totals")) {
                    print("columns", m.getColumns(null, "public", table, "%"));
                    print("key", m.getPrimaryKeys(null, "public", table));
                    print("indexes", m.getIndexInfo(null, "public", table, false, true), "CARDINALITY", "PAGES");
                    print("identifier", m.getBestRowIdentifier(null, "public", table, DatabaseMetaData.bestRowSession, false));
                }
            }
            print("imported", m.getImportedKeys(null, "public", "orders"));
            print("exported", m.getExportedKeys(null, "public", "orders"));
            print("privileges", m.getTablePrivileges(null, "public", "orders"), "GRANTOR", "GRANTEE");
            print("functions", m.getFunctions(null, "public", "%"), "SPECIFIC_NAME");
            print("arguments", m.getFunctionColumns(null, "public", "gross", "%"), "SPECIFIC_NAME");
            print("procedures", m.getProcedures(null, "public", "%"));
            print("user types", m.getUDTs(null, "public", "%", new int[] {Types.DISTINCT}));
            Set<String> catalogs = new HashSet<>(), types = new HashSet<>();
            for (ResultSet rows = m.getCatalogs(); rows.next(); ) catalogs.add(rows.getString(1));
            for (ResultSet rows = m.getTypeInfo(); rows.next(); ) types.add(rows.getString(1));
            assert catalogs.contains(connection.getCatalog()) : catalogs;
            assert types.containsAll(List.of("int8", "numeric", "_text", "jsonb")) : types;
            assert m.getSQLKeywords().contains("ilike");
            System.out.println(m.getMaxTableNameLength() + " " + m.getDefaultTransactionIsolation() + " " + connection.getSchema());
        }
    }

    static void print(String title, ResultSet rows, String... omitted) throws SQLException {
        System.out.println(title);
        ResultSetMetaData columns = rows.getMetaData();
        while (rows.next()) {
            StringJoiner line = new StringJoiner("|");
            for (int i = 1; i <= columns.getColumnCount(); i++) {
                if (!List.of(omitted).contains(columns.getColumnLabel(i))) line.add(rows.getString(i));
            }
            System.out.println(line);
        }
    }
}
