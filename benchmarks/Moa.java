import com.yahoo.labs.samoa.instances.Attribute;
import com.yahoo.labs.samoa.instances.DenseInstance;
import com.yahoo.labs.samoa.instances.Instance;
import com.yahoo.labs.samoa.instances.Instances;
import com.yahoo.labs.samoa.instances.InstancesHeader;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.util.stream.IntStream;
import moa.clusterers.AbstractClusterer;
import moa.options.ClassOption;

/** Moa CLUSTERER FEATURES: prints the seconds taken to learn the doubles on standard input. */
public class Moa {
    private static final int WARM_UP_ROWS = 5000;

    public static void main(String[] arguments) throws Exception {
        int features = Integer.parseInt(arguments[1]);
        var columns = IntStream.range(0, features).mapToObj(i -> new Attribute("x" + i)).toList();
        var header = new InstancesHeader(new Instances("stream", columns, 0));
        DoubleBuffer values = ByteBuffer.wrap(System.in.readAllBytes()).asDoubleBuffer();
        Instance[] rows = new Instance[values.remaining() / features];
        for (int row = 0; row < rows.length; row++) {
            double[] point = new double[features];
            values.get(point);
            rows[row] = new DenseInstance(1.0, point);
            rows[row].setDataset(header);
        }
        learn(arguments[0], rows, Math.min(WARM_UP_ROWS, rows.length));
        System.out.println(learn(arguments[0], rows, rows.length));
    }

    private static double learn(String description, Instance[] rows, int count) throws Exception {
        var model = (AbstractClusterer)
            ClassOption.cliStringToObject(description, AbstractClusterer.class, null);
        model.prepareForUse();
        long start = System.nanoTime();
        for (int row = 0; row < count; row++) {
            model.trainOnInstanceImpl(rows[row]);
        }
        return (System.nanoTime() - start) / 1e9;
    }
}
