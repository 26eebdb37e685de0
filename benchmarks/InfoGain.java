import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.Arrays;
import weka.attributeSelection.InfoGainAttributeEval;
import weka.core.*;

/** Arguments: a table of big-endian doubles with class numbers first, and its shape. */
class InfoGain {
    public static void main(String[] arguments) throws Exception {
        var cells = ByteBuffer.wrap(Files.readAllBytes(Path.of(arguments[0]))).asDoubleBuffer();
        var rows = new double[Integer.parseInt(arguments[1])][Integer.parseInt(arguments[2])];
        var classes = new FastVector();
        for (var row : rows) {
            cells.get(row);
            while (classes.size() <= row[0]) classes.addElement("c" + classes.size());
        }
        var attributes = new FastVector();
        attributes.addElement(new Attribute("class", classes));
        for (int j = 1; j < rows[0].length; j++) attributes.addElement(new Attribute("g" + j));
        var data = new Instances("genes", attributes, rows.length);
        for (var row : rows) data.add(new Instance(1, row));
        data.setClassIndex(0);

        var evaluator = new InfoGainAttributeEval();
        var seconds = new double[3];
        for (int run = 0; run < seconds.length; run++) {
            long started = System.nanoTime();
            evaluator.buildEvaluator(data);
            seconds[run] = (System.nanoTime() - started) / 1e9;
        }
        for (int j = 1; j < rows[0].length; j++) System.out.println(evaluator.evaluateAttribute(j));
        Arrays.sort(seconds);
        System.out.println(seconds[1]);
    }
}
