import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;

/** Calls the library through JNA as Fiji does: from threads that are new for every pass. Arguments: LIBRARY DEVICE. */
public final class FijiClient {
  public interface Convolution extends Library {
    void convolution3DfftCUDAInPlace(float[] image, int[] size, float[] kernel, int[] kernelSize, int device);

    Pointer convolution3DfftCUDA(float[] image, int[] size, float[] kernel, int[] kernelSize, int device);

    int getNumDevicesCUDA();

    void getNameDeviceCUDA(int device, byte[] name);

    long getMemDeviceCUDA(int device);

    String wavefold_last_error();
  }

  private static final int[][][] SIZES = {
    {{36, 40, 46}, {3, 5, 7}}, {{7, 19, 33}, {4, 2, 6}}, {{16, 8, 32}, {5, 5, 5}}, {{1, 13, 2}, {3, 3, 3}}
  };

  private static float[] noise(int[] size, Random random) {
    float[] values = new float[size[0] * size[1] * size[2]];
    for (int i = 0; i < values.length; ++i) values[i] = random.nextFloat();
    return values;
  }

  /** The largest difference from the defining sum, relative to that sum. */
  private static double error(float[] result, float[] image, int[] n, float[] kernel, int[] k) {
    double largest = 0;
    for (int at = 0; at < image.length; ++at) {
      double sum = 0;
      for (int tap = 0; tap < kernel.length; ++tap) {
        int z = Math.floorMod(at / n[2] / n[1] + k[0] / 2 - tap / k[2] / k[1], n[0]);
        int y = Math.floorMod(at / n[2] % n[1] + k[1] / 2 - tap / k[2] % k[1], n[1]);
        int x = Math.floorMod(at % n[2] + k[2] / 2 - tap % k[2], n[2]);
        sum += kernel[tap] * image[(z * n[1] + y) * n[2] + x];
      }
      largest = Math.max(largest, Math.abs(result[at] / sum - 1));
    }
    return largest;
  }

  private static boolean isRight(Convolution library, int[] size, int[] kernelSize, int device, long seed) {
    float[] image = noise(size, new Random(seed));
    float[] kernel = noise(kernelSize, new Random(seed % 2));
    Pointer fresh = library.convolution3DfftCUDA(image, size, kernel, kernelSize, device);
    float[] returned = fresh.getFloatArray(0, image.length);
    Native.free(Pointer.nativeValue(fresh));
    float[] inPlace = image.clone();
    library.convolution3DfftCUDAInPlace(inPlace, size, kernel, kernelSize, device);
    return library.wavefold_last_error().isEmpty()
        && error(returned, image, size, kernel, kernelSize) < 1e-5
        && error(inPlace, image, size, kernel, kernelSize) < 1e-5;
  }

  public static void main(String[] arguments) throws InterruptedException {
    Convolution library = Native.load(arguments[0], Convolution.class);
    int device = Integer.parseInt(arguments[1]);
    AtomicInteger right = new AtomicInteger();
    for (int pass = 0; pass < 3; ++pass) {
      List<Thread> threads = new ArrayList<>();
      for (int[][] sizes : SIZES) {
        long seed = pass;
        threads.add(new Thread(() -> right.addAndGet(isRight(library, sizes[0], sizes[1], device, seed) ? 1 : 0)));
      }
      threads.forEach(Thread::start);
      for (Thread thread : threads) thread.join();
    }
    library.convolution3DfftCUDAInPlace(null, SIZES[0][0], new float[1], new int[] {1, 1, 1}, device);
    System.out.println(library.wavefold_last_error());
    byte[] name = new byte[256];
    library.getNameDeviceCUDA(device, name);
    boolean described = name[0] != 0 && library.getMemDeviceCUDA(device) > 1L << 28;
    System.out.println(right + " of 12 right; " + library.getNumDevicesCUDA() + " GPUs; described: " + described);
  }
}
