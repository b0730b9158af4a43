import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintWriter;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RBucket;
import org.redisson.api.RFencedLock;
import org.redisson.api.RLock;
import org.redisson.api.RReadWriteLock;
import org.redisson.api.RateLimiterConfig;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;
import org.redisson.client.codec.StringCodec;
import org.redisson.config.Config;

/**
 * Lets a spec call Redisson. Prints the loopback port that it listens on; each connection is one thread with a
 * client of its own, and so one lock owner.
 *
 * <p>A connection's first line is a Redisson configuration. Every later line is a call, with tabs between the fields:
 * the getter, the object's name, the method, the arguments. An argument is {@code int:3}, {@code long:3}, {@code ms:3},
 * {@code duration:3} (milliseconds), {@code rate:OVERALL}, {@code unit:SECONDS}, {@code limit:rate,interval,keepState},
 * {@code text:id} or {@code list:id,id}. Each line is answered by "ok" and the result, or by "error" and the exception.
 * The method "uncalled" lists those of the object's interface that nobody has called yet.
 */
public final class Peer {
  private record Target(Class<?> type, Object object) {}

  private static final Set<Method> called = ConcurrentHashMap.newKeySet();

  public static void main(String[] args) throws IOException {
    try (var listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress())) {
      System.out.println(listener.getLocalPort());
      while (true) {
        Socket connection = listener.accept();
        new Thread(() -> serve(connection)).start();
      }
    }
  }

  private static void serve(Socket connection) {
    try (connection) {
      var in = new BufferedReader(new InputStreamReader(connection.getInputStream(), StandardCharsets.UTF_8));
      var out = new PrintWriter(connection.getOutputStream(), true, StandardCharsets.UTF_8);
      RedissonClient client = Redisson.create(Config.fromYAML(in.readLine()));
      try {
        out.println("ok " + Redisson.class.getPackage().getImplementationVersion());
        for (String line; (line = in.readLine()) != null; ) {
          out.println(answer(client, List.of(line.split("\t"))));
        }
      } finally {
        client.shutdown(0, 1, TimeUnit.SECONDS);
      }
    } catch (IOException e) {
      e.printStackTrace();
    }
  }

  private static String answer(RedissonClient client, List<String> fields) {
    try {
      Target target = find(client, fields.get(0), fields.get(1));
      String method = fields.get(2);
      List<String> arguments = fields.subList(3, fields.size());
      return "ok " + switch (method) {
        case "sell" -> sell(client, (RLock) target.object);
        case "uncalled" -> Arrays.stream(target.type.getDeclaredMethods()).filter(one -> !called.contains(one)).toList();
        default -> call(target, method, arguments);
      };
    } catch (Exception e) {
      Throwable cause = e instanceof InvocationTargetException ? e.getCause() : e;
      return "error " + cause.toString().replace('\n', ' ');
    }
  }

  private static Target find(RedissonClient client, String getter, String name) throws ReflectiveOperationException {
    if (getter.equals("readLock") || getter.equals("writeLock")) {
      return new Target(RLock.class, RReadWriteLock.class.getMethod(getter).invoke(client.getReadWriteLock(name)));
    }
    Method factory = RedissonClient.class.getMethod(getter, String.class);
    return new Target(factory.getReturnType(), factory.invoke(client, name));
  }

  private static Object call(Target target, String method, List<String> arguments) throws ReflectiveOperationException {
    var types = new ArrayList<Class<?>>();
    var values = new ArrayList<Object>();
    for (String argument : arguments) {
      String[] parts = argument.split(":", 2);
      switch (parts[0]) {
        case "int" -> {
          types.add(int.class);
          values.add(Integer.valueOf(parts[1]));
        }
        case "long", "ms" -> {
          types.add(long.class);
          values.add(Long.valueOf(parts[1]));
        }
        case "duration" -> {
          types.add(Duration.class);
          values.add(Duration.ofMillis(Long.parseLong(parts[1])));
        }
        case "rate" -> {
          types.add(RateType.class);
          values.add(RateType.valueOf(parts[1]));
        }
        // By name, since one is deprecated and the other is not in every release.
        case "unit" -> {
          Class<?> type = Class.forName("org.redisson.api.RateIntervalUnit");
          types.add(type);
          values.add(type.getField(parts[1]).get(null));
        }
        case "limit" -> {
          Class<?> type = Class.forName("org.redisson.api.ratelimiter.RateLimiterArgs");
          String[] figures = parts[1].split(",");
          Object limit = type.getMethod("of", RateType.class, long.class, Duration.class)
              .invoke(null, RateType.OVERALL, Long.valueOf(figures[0]), Duration.ofMillis(Long.parseLong(figures[1])));
          types.add(type);
          values.add(type.getMethod("keepState", boolean.class).invoke(limit, Boolean.valueOf(figures[2])));
        }
        case "text" -> {
          types.add(String.class);
          values.add(parts[1]);
        }
        case "list" -> {
          types.add(List.class);
          values.add(List.of(parts[1].split(",")));
        }
        default -> throw new IllegalArgumentException(argument);
      }
    }
    if (arguments.stream().anyMatch(argument -> argument.startsWith("ms:"))) {
      types.add(TimeUnit.class);
      values.add(TimeUnit.MILLISECONDS);
    }
    Method found = target.type.getMethod(method, types.toArray(new Class<?>[0]));
    called.add(found);
    Object result = found.invoke(target.object, values.toArray());
    return result instanceof RateLimiterConfig limit ? limit.getRate() + " in " + limit.getRateInterval() : result;
  }

  /** Sells from the key "left" by read, subtract and write, logging each sale to "sales". Returns how many it sold. */
  private static int sell(RedissonClient client, RLock lock) throws InterruptedException {
    RBucket<String> stock = client.getBucket("left", StringCodec.INSTANCE);
    List<String> sales = client.getList("sales", StringCodec.INSTANCE);
    for (int sold = 0; ; sold++) {
      long token = 0;
      if (lock instanceof RFencedLock fenced) {
        token = fenced.lockAndGetToken();
      } else {
        lock.lock();
      }
      try {
        int left = Integer.parseInt(stock.get());
        if (left == 0) {
          return sold;
        }
        Thread.sleep(2);
        stock.set(String.valueOf(left - 1));
        sales.add("java " + left + " " + token);
      } finally {
        lock.unlock();
      }
    }
  }
}
